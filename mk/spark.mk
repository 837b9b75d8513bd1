# The manual's queries on a local Spark. It is a large download, so `make test` leaves it out.
SPARK_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/iocap-spark

.PHONY: test-spark

$(SPARK_CACHE):
	micromamba create -y -q -p $@ -c conda-forge pyspark openjdk=17

test-spark: $(BUILD)/ioparse | $(SPARK_CACHE)
	SPARK_PREFIX=$(SPARK_CACHE) $(PYTEST) tests/spark
