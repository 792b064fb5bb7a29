# GNOME is too large and too slow under emulation for test-machines.
.PHONY: test-gnome
test-gnome: rig
	@$(NEED) e2fsprogs qemu-system-x86
	$(GOTEST) -tags machines,gnome -run '^TestGNOME$$' ./test/e2e/desktop
