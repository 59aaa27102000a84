"""A Spark job behind the gate. The table needs the property write.wap.enabled=true.

runtime=org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.10.1
tollkeeper run shop.orders --unique id -- \\
    spark-submit --packages $runtime,org.postgresql:postgresql:42.7.7 \\
    spark_job.py jdbc:postgresql://db/catalog file:///srv/lake
"""

import os
import sys

from pyspark.sql import SparkSession  # type: ignore[import-not-found]

catalog, warehouse = sys.argv[1:]
spark = (
    # Spark's name for a JDBC catalog is the `catalog_name` in the daemon's settings.
    SparkSession.builder.config(
        "spark.sql.catalog.default", "org.apache.iceberg.spark.SparkCatalog"
    )
    .config("spark.sql.catalog.default.type", "jdbc")
    .config("spark.sql.catalog.default.uri", catalog)
    .config("spark.sql.catalog.default.warehouse", warehouse)
    # All that the gate asks of the job: its reads and writes now go to the session's branch.
    .config("spark.wap.branch", os.environ["TOLLKEEPER_REF"])
    .getOrCreate()
)
orders = spark.range(100).selectExpr("id", "CAST(id + 1 AS DOUBLE) AS amount")
orders.writeTo(f"default.{os.environ['TOLLKEEPER_TABLE']}").append()
spark.stop()
