# The fleet's agent lies beside the worker.
FLEET_AGENT = $(dir $(WORKER))keyprint-fleet
.PHONY: install-fleet uninstall-fleet
build: $(BUILD)/keyprint-fleet
install-programs: install-fleet
uninstall: uninstall-fleet

$(BUILD)/keyprint-fleet: override GO_LDFLAGS += -X=main.version=$(VERSION)
$(BUILD)/keyprint-fleet: $(SOURCES) $(BUILD)/settings
	CGO_ENABLED=0 $(GOBUILD) -o $@ ./cmd/keyprint-fleet
	@touch $@

install-fleet: $(BUILD)/keyprint-fleet
	$(call replace,755,$<,$(DESTDIR)$(FLEET_AGENT))

uninstall-fleet:
	rm -f "$(DESTDIR)$(FLEET_AGENT)"
