# The model test, which links the library's objects so that it can step the collector.

MODEL_OBJECTS := $(patsubst %,$(BUILD)/%.o,$(wildcard tests/model/*.c))

# That target is made twice, the second time under UBSan.
cmocka-programs: $(BUILD)/tests/model/model

$(BUILD)/tests/model/model: $(MODEL_OBJECTS) $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) -pthread -Wl,-z,now -o $@ $^

$(BUILD)/tests/model/%.o: tests/model/%
	@mkdir -p $(@D)
	$(CC) $(UNIT_TEST_FLAGS) $(TEST_WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<
