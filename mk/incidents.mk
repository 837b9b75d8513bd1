# Stages each incident in a guest and judges the report: see tests/incidents/README.md. It takes too
# long for `make test`, which judges the stored captures instead.
.PHONY: test-incidents

test-incidents: all
	$(PYTEST) $(PARALLEL) tests/incidents
