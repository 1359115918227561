"""The engine on Ray, jobs on a cluster, and the command line."""
