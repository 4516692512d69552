def schema() -> None:
    """Print the scenario's JSON Schema, for editors.

    Example: goldbench schema > goldbench.schema.json
    """
    from bench.scenario.json_schema import schema_text

    print(schema_text(), end="")
