# docs/development.md describes the targets.

PREFIX ?= /usr/local
BUILD ?= build

# A Go that `make go` has fetched comes before the system's, for the tests too.
FETCHED_GO = $(CURDIR)/build/go
FETCHED_RELEASE = go1.26.8
GO ?= $(or $(wildcard $(FETCHED_GO)/bin/go),go)
export PATH := $(FETCHED_GO)/bin:$(PATH)

# Architectures have Go's names. Only the packages can be built for another one.
HOST_ARCH := $(subst x86_64,amd64,$(subst aarch64,arm64,$(shell uname -m)))
ARCH = $(HOST_ARCH)

BINDIR = $(PREFIX)/bin
WORKER = $(PREFIX)/libexec/keyprint/keyprint-worker
# libpam looks for modules in its own directory only, whatever PREFIX is.
PAMDIR ?= $(or $(realpath $(shell pkg-config --variable=libdir pam)/security),\
	$(error libpam's directory was not found: install pkg-config and libpam0g-dev, or set PAMDIR))

CFLAGS ?= -O2 -g
MODULE_CFLAGS = -DKEYPRINT_WORKER=\"$(WORKER)\"
# Linking is far quicker without DWARF, which only a debugger reads.
GO_LDFLAGS ?= -w
GOBUILD = $(CHECK_GO)$(GO) build -trimpath -buildvcs=false -ldflags='$(GO_LDFLAGS)'

# CHECK_GO expands to nothing, or stops make. Only recipes that run Go expand it.
OLDEST_GO = go$(shell sed -n 's/^go //p' go.mod)
THIS_GO = $(shell $(GO) env GOVERSION 2>/dev/null)
CHECK_GO = $(if $(shell printf '%s\n' $(OLDEST_GO) '$(THIS_GO)' | sort -CV || echo older),\
	$(error keyprint needs $(OLDEST_GO) or newer, and this machine has $(or $(THIS_GO),no Go). $(GET_GO)))
GET_GO = To get one, run: $(if $(THIS_GO),,sudo apt-get install ca-certificates golang-go && )make go

PROGRAMS = $(BUILD)/keyprint $(BUILD)/keyprint-worker $(BUILD)/keyprint-ssh
# Make, not Go, decides what is stale, so that `sudo make install` needs no Go.
PARTS = account admin capture cmd config eval install pam scorer
SOURCES := Makefile go.mod go.sum $(sort $(shell find $(PARTS) \
	\( -name testdata -o -name typist -o -name man \) -prune -o -type f ! -name '*_test.go' ! -name '*.md' -print))

.PHONY: build go install install-programs uninstall inputs rig demo try clean FORCE
.PHONY: test test-quick test-race test-slow fuzz bench lint
.DELETE_ON_ERROR:

build: $(PROGRAMS) $(BUILD)/pam_keyprint.so

# Only keyprint itself calls libpam.
$(PROGRAMS): CGO = 0
$(BUILD)/keyprint: CGO = 1
$(PROGRAMS): $(BUILD)/%: $(SOURCES) $(BUILD)/settings
	CGO_ENABLED=$(CGO) $(GOBUILD) -o $@ ./cmd/$*
	@touch $@

# The linker takes only the C object from the archive, and so no Go runtime.
$(BUILD)/pam_keyprint.so: Makefile $(filter pam/module/%,$(SOURCES)) $(BUILD)/settings
	CGO_ENABLED=1 CGO_CFLAGS="$(CFLAGS) $(MODULE_CFLAGS)" $(GOBUILD) -buildmode=c-archive \
		-o $(BUILD)/module.a ./pam/module
	$(CC) -shared $(LDFLAGS) -Wl,-z,relro,-z,now,-z,defs,-z,noexecstack -Wl,-u,pam_sm_authenticate \
		-o $@ $(BUILD)/module.a -lpam

# This file changes with what no file's date shows: the worker's path, which the
# module holds, the version, and the deletion of a source file.
$(BUILD)/settings: FORCE
	@mkdir -p $(BUILD)
	@now='$(WORKER) $(VERSION) $(SOURCES)'; echo "$$now" | cmp -s - $@ || echo "$$now" > $@

go:
	$(PACKAGING)/fetch-go.sh $(FETCHED_RELEASE) "$(FETCHED_GO)"

# test/rig reuses a build until one of these changes: a line of settings, then files.
inputs:
	@echo '$(VERSION) $(CC) $(CFLAGS) $(LDFLAGS) $(GO_LDFLAGS)'
	@printf '%s\n' $(SOURCES)

install: install-programs install-data install-docs
ifeq ($(DESTDIR),)
	KEYPRINT_PREFIX="$(PREFIX)" $(PACKAGING)/after-install.sh
endif

# A login during an upgrade must meet whole files, and a module must have a worker.
replace = install -D -m $(1) $(2) "$(3).new" && mv -f "$(3).new" "$(3)"
install-programs: $(PROGRAMS) $(BUILD)/pam_keyprint.so | install-data
	$(call replace,755,$(BUILD)/keyprint-worker,$(DESTDIR)$(WORKER))
	$(call replace,644,$(BUILD)/pam_keyprint.so,$(DESTDIR)$(PAMDIR)/pam_keyprint.so)
	$(call replace,755,$(BUILD)/keyprint,$(DESTDIR)$(BINDIR)/keyprint)
	$(call replace,755,$(BUILD)/keyprint-ssh,$(DESTDIR)$(BINDIR)/keyprint-ssh)

# A stack that names a missing module refuses everyone, so the stacks go first.
uninstall:
ifeq ($(DESTDIR),)
	if [ -e "$(PAMDIR)/pam_keyprint.so" ]; then "$(BINDIR)/keyprint" disable --all --yes; fi
	-if [ -d /run/systemd/system ]; then systemctl stop keyprint-tidy.service; fi
endif
	rm -f "$(DESTDIR)$(PAMDIR)/pam_keyprint.so" "$(DESTDIR)$(WORKER)" \
		"$(DESTDIR)$(BINDIR)/keyprint" "$(DESTDIR)$(BINDIR)/keyprint-ssh"
	rm -df "$(DESTDIR)$(dir $(WORKER))"
	$(MAKE) uninstall-data
ifeq ($(DESTDIR),)
	$(PACKAGING)/after-removal.sh
endif

# Debian packages, which the targets below install if they are missing.
NEED = test/rig/need.sh
BUILD_PACKAGES = ca-certificates gcc libc6-dev libpam0g-dev pkg-config
RIG_PACKAGES = debian-archive-keyring gpg mmdebstrap mount
TEST_PACKAGES = binutils git
SLOW_PACKAGES = bzip2 cpio fish kitty libegl1 libgl1 libgl1-mesa-dri libglx-mesa0 libx11-data \
	mandoc podman qemu-system-x86 runc screen tmux x11-xkb-utils xdotool xvfb zsh

export KEYPRINT_DATA := $(abspath $(or $(KEYPRINT_DATA),../shared/data))

# Throwaway systems need root. Root borrows the caller's Go and its modules.
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo -H env PATH="$$PATH" GOMODCACHE="$$($(GO) env GOMODCACHE)" \
	CI="$$CI" KEYPRINT_DATA="$$KEYPRINT_DATA")
# Replayed typing mostly sleeps, so many tests fit on a core. With -trimpath, the
# tests reuse what the build has compiled, and what any other clone has. make lint vets them.
GOTEST = $(AS_ROOT) $(GO) test -trimpath -vet=off -p 3 -parallel 12 -timeout 20m $(TESTFLAGS)
SLOW_FILES = $(shell grep -rl --include='*_test.go' '^//go:build slow' .)
SLOW_TESTS = $(shell sed -n 's/^func \(Test[[:alnum:]_]*\).*/\1/p' $(SLOW_FILES) </dev/null | paste -sd'|')

# Building first, as the caller, keeps root's files out of the source tree.
rig:
	@$(CHECK_GO)$(NEED) $(BUILD_PACKAGES) $(RIG_PACKAGES)
	@echo "Building keyprint."
	@$(MAKE) -s build PREFIX=/usr/local

demo try: rig
	@$(GOBUILD) -o $(BUILD)/demo ./test/demo
	@$(if $(AS_ROOT),echo "The throwaway system needs root: using sudo.")
	@$(AS_ROOT) $(BUILD)/demo $@

# These packages spend much of their time asleep, so they start first, and none is left to run alone at the end.
SLEEPERS = $(addprefix ./test/e2e/,login ssh hosts enable team places module)
test: rig
	@$(NEED) $(TEST_PACKAGES)
	@$(GO) mod download
	@test -e "$$KEYPRINT_DATA/cmu.csv" || \
		echo "No typing data, so the tests on real typists will skip: see docs/development.md."
	$(GOTEST) $(SLEEPERS) ./...

# Tests on real typists take most of the time, and skip when they find no data.
NO_DATA = CI= KEYPRINT_DATA=/nonexistent

test-quick:
	$(NO_DATA) $(CHECK_GO)$(GO) test -short $(TESTFLAGS) ./account/... ./config/... ./scorer/... ./test/layout

STARTS_GOROUTINE = ^\s*go [[:alpha:]]|\.Go\(|AfterFunc\(
CONCURRENT = $(sort $(dir $(shell grep -lE '$(STARTS_GOROUTINE)' $(filter %.go,$(SOURCES)))))

test-race:
	@$(NEED) $(BUILD_PACKAGES)
	$(NO_DATA) $(CHECK_GO)$(GO) test -race -short $(TESTFLAGS) $(addprefix ./,$(CONCURRENT))

# go test fuzzes one target at a time. FUZZ picks targets by a part of their name.
FUZZTIME ?= 10s
fuzz:
	@$(CHECK_GO)grep -rHo --include='*_test.go' '^func Fuzz[[:alnum:]_]*' . | sed 's|/[^/]*:func | |' | \
	grep -e ' .*$(FUZZ)' | sort | while read -r package target; do \
		echo "$$package $$target"; \
		$(GO) test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) "$$package" || exit; \
	done

# A login that is starved of CPU for a second takes its database to be down, so
# the fleet's tests have the machine to themselves.
FLEET_TESTS = ./test/e2e/fleet/
test-slow: rig
	@$(NEED) $(TEST_PACKAGES) $(SLOW_PACKAGES)
	@$(GO) mod download
	@$(GOTEST) -tags slow -run '^($(SLOW_TESTS))$$' $(filter-out $(FLEET_TESTS),$(sort $(dir $(SLOW_FILES))))
	@$(GOTEST) -tags slow -parallel 4 $(FLEET_TESTS)

bench: rig
	@$(NEED) python3-sklearn time
	$(AS_ROOT) $(GO) test -run '^$$' -bench . -benchtime 1x -timeout 60m $(TESTFLAGS) ./test/bench

LINT_VERSION = v2.15.0
LINT = $(BUILD)/tools/golangci-lint-$(LINT_VERSION)/golangci-lint
$(LINT):
	GOBIN="$(abspath $(@D))" $(CHECK_GO)$(GO) install \
		github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

lint: $(LINT)
	@$(NEED) $(BUILD_PACKAGES)
	$(LINT) run --build-tags slow,machines
	CGO_ENABLED=0 GOARCH=386 $(GO) vet ./cmd/keyprint-worker
	$(CC) -Wall -Wextra -Werror $(CFLAGS) $(MODULE_CFLAGS) $$($(GO) list -f '{{join .CgoCFLAGS " "}}' ./pam/module) \
		-shared -o $(BUILD)/tools/warnings.so pam/module/*.c
	@test "$$(cat pam/module/*.[ch] | wc -L)" -le 120 || { echo "A line of pam/module is over 120 columns."; exit 1; }

clean:
	rm -rf $(filter-out $(BUILD)/go,$(wildcard $(BUILD)/*)) dist

# Each part keeps its own targets and test packages beside its code.
include install/packaging/packaging.mk $(wildcard */*.mk test/e2e/*/*.mk)
