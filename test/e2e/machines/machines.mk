# The guests take turns, because each needs a core. MACHINES picks tests by a part of their name.
MACHINES ?= .
.PHONY: test-machines
test-machines: rig
	@$(NEED) $(CROSS_PACKAGES) e2fsprogs qemu-system-arm qemu-system-x86
	$(GOTEST) -p 1 -timeout 60m -tags machines -run '$(MACHINES)' ./test/e2e/machines ./test/e2e/desktop
