"""What joins the stages into the things that users ask for."""
