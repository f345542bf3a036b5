"""The steps that DAG tasks and commands both call. Only here does storage meet computation."""
