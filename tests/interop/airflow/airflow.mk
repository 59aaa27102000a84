.PHONY: interop-airflow interop-airflow2 interop-airflow3
interop: interop-airflow
interop-airflow: interop-airflow3 interop-airflow2

# The oldest Airflow gets the libraries of its release day, as its constraints file would give it.
AIRFLOW_3 := apache-airflow==3.3.2
AIRFLOW_2 := --exclude-newer 2024-04-09 apache-airflow==2.9.0 'docutils<0.21'

interop-airflow2 interop-airflow3: interop-airflow%: build
	tests/interop/python/install.sh $(BUILD)/venvs/airflow$* "python airflow" $(AIRFLOW_$*) pytest \
	  apache-airflow-providers-postgres apache-airflow-providers-apache-spark \
	  --excludes tests/interop/airflow/excludes.txt
	TOLLKEEPER_BUILD=$(BUILD) $(RUN) $(BUILD)/venvs/airflow$*/bin/pytest tests/interop/airflow
