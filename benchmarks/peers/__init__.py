"""goldbench beside other load generators. The method is in docs/performance.md."""
