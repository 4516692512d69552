"""From trials at several rates to a capacity and a plan."""
