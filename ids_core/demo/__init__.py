"""The demo: SIMULATED logs, and the real DAGs run over them on embedded Airflow."""
