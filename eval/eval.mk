# `keyprint eval` runs a program of its own, which lies beside the worker.
EVAL_PROGRAM = $(dir $(WORKER))keyprint-eval
.PHONY: install-eval uninstall-eval fit
build: $(BUILD)/keyprint-eval
install-programs: install-eval
uninstall: uninstall-eval

$(BUILD)/keyprint-eval: $(SOURCES) $(BUILD)/settings
	CGO_ENABLED=0 $(GOBUILD) -o $@ ./cmd/keyprint-eval
	@touch $@

install-eval: $(BUILD)/keyprint-eval
	$(call replace,755,$<,$(DESTDIR)$(EVAL_PROGRAM))

uninstall-eval:
	rm -f "$(DESTDIR)$(EVAL_PROGRAM)"

fit:
	$(GO) run ./eval/fit -data "$$KEYPRINT_DATA" -out scorer/fitted.go
