# docs/development.md describes the targets.

PREFIX ?= /usr/local
BUILD ?= build
GO ?= go

BINDIR = $(PREFIX)/bin
WORKER = $(PREFIX)/libexec/keyprint/keyprint-worker
# libpam looks for modules in its own directory only, whatever PREFIX is.
PAMDIR ?= $(or $(realpath $(shell pkg-config --variable=libdir pam)/security),\
	$(error libpam's directory was not found: install pkg-config and libpam0g-dev, or set PAMDIR))

CFLAGS ?= -O2 -g
MODULE_CFLAGS = -Wall -Wextra -fstack-protector-strong -DKEYPRINT_WORKER=\"$(WORKER)\"
GOBUILD = $(GO) build -trimpath -buildvcs=false

PROGRAMS = $(patsubst cmd/%,$(BUILD)/%,$(wildcard cmd/*))
# Make, not Go, decides what is stale, so that `sudo make install` needs no Go.
SOURCES := Makefile go.mod go.sum $(shell find $(wildcard capture cmd config install internal pam scorer) \
	\( -name testdata -o -name e2e -o -name rig \) -prune -o -type f ! -name '*_test.go' -print)

.PHONY: build install uninstall install-data uninstall-data lint bench clean FORCE
.DELETE_ON_ERROR:

build: $(PROGRAMS) $(BUILD)/pam_keyprint.so

# Only keyprint itself calls libpam.
$(PROGRAMS): CGO = 0
$(BUILD)/keyprint: CGO = 1
$(PROGRAMS): $(BUILD)/%: $(SOURCES)
	CGO_ENABLED=$(CGO) $(GOBUILD) -o $@ ./cmd/$*
	@touch $@

# The linker takes only the C object from the archive, and so no Go runtime.
$(BUILD)/pam_keyprint.so: $(SOURCES) $(BUILD)/worker-path
	CGO_ENABLED=1 CGO_CFLAGS="$(CFLAGS) $(MODULE_CFLAGS)" $(GOBUILD) -buildmode=c-archive -o $(BUILD)/module.a ./pam/module
	$(CC) -shared $(LDFLAGS) -Wl,-z,relro,-z,now,-z,defs,-z,noexecstack -Wl,-u,pam_sm_authenticate -o $@ $(BUILD)/module.a -lpam

# The module holds the worker's path. This file changes when that path does.
$(BUILD)/worker-path: FORCE
	@mkdir -p $(BUILD)
	@echo '$(WORKER)' | cmp -s - $@ || echo '$(WORKER)' > $@

# The worker goes in first, so that a module never lacks one.
install: build install-data
	install -D -m 755 $(BUILD)/keyprint-worker "$(DESTDIR)$(WORKER)"
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(filter-out %-worker,$(PROGRAMS))
	install -D -m 644 -t "$(DESTDIR)$(PAMDIR)" $(BUILD)/pam_keyprint.so

# A stack that names a missing module refuses everyone, so the stacks go first.
uninstall:
ifeq ($(DESTDIR),)
	if [ -e "$(PAMDIR)/pam_keyprint.so" ]; then "$(BINDIR)/keyprint" disable --all --yes; fi
endif
	rm -f "$(DESTDIR)$(PAMDIR)/pam_keyprint.so" "$(DESTDIR)$(WORKER)" \
		"$(DESTDIR)$(BINDIR)/keyprint" "$(DESTDIR)$(BINDIR)/keyprint-ssh"
	rm -df "$(DESTDIR)$(dir $(WORKER))"
	$(MAKE) uninstall-data

lint:
	$(GO) vet -tags slow ./...
	golangci-lint run
	$(CC) -fsyntax-only -Werror $(CFLAGS) $(MODULE_CFLAGS) pam/module/*.c

bench:
	$(GO) run ./internal/bench

clean:
	rm -rf $(BUILD) dist

-include install/packaging/packaging.mk
