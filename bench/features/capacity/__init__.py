"""`goldbench capacity`: the highest rate that holds every SLO."""
