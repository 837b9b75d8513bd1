DEMO_TRACE := samples/waits

.PHONY: demo

demo: all
	$(BUILD)/ioparse report $(DEMO_TRACE)
	$(BUILD)/ioparse report $(DEMO_TRACE) --format html -o $(BUILD)/demo.html
	@echo "The same report, with charts: file://$(abspath $(BUILD)/demo.html)"
