# A 64-bit Go program cannot start under `ulimit -v` of less than a gigabyte or
# so. Where the module may not raise that limit, as in most containers, it starts
# the same worker built for 32 bits. See module/launcher.c.
ifeq ($(ARCH),amd64)
.PHONY: install-worker32 uninstall-worker32
build: $(BUILD)/keyprint-worker32
install-programs: install-worker32
uninstall: uninstall-worker32

$(BUILD)/keyprint-worker32: $(SOURCES) $(BUILD)/settings
	CGO_ENABLED=0 GOARCH=386 $(GOBUILD) -o $@ ./cmd/keyprint-worker
	@touch $@

install-worker32: $(BUILD)/keyprint-worker32
	$(call replace,755,$<,$(DESTDIR)$(WORKER)32)

uninstall-worker32:
	rm -f "$(DESTDIR)$(WORKER)32"
endif
