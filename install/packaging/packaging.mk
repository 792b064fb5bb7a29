# The top Makefile includes this file. It installs everything besides the programs and the module,
# and makes the packages, the repositories and the container.

PACKAGING := install/packaging
# Before 2.48, an .rpm held absolute paths, which `cpio -i` and so rpmlint unpack over /.
NFPM = github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

# The changelog's first heading is "## VERSION (DATE)".
RELEASE := $(shell sed -n '/^\#\# /{s/[\#()]//g;p;q;}' CHANGELOG.md)
VERSION = $(word 1,$(RELEASE))
DIST ?= dist
MAINTAINER ?= The keyprint authors <keyprint@example.org>
$(BUILD)/keyprint: override GO_LDFLAGS += -X=main.version=$(VERSION)

# The shared password stack: Debian and SUSE have common-auth, Fedora and Arch
# system-auth.
AUTH_STACK ?= $(if $(wildcard /etc/pam.d/common-auth /usr/lib/pam.d/common-auth),common-auth,system-auth)
ZSH_FUNCTIONS ?= site-functions

ENGINE ?= podman
BASE ?= debian:12
IMAGE ?= keyprint

.PHONY: install-data install-docs uninstall-data packages deb rpm package-programs
.PHONY: repo container container-image

SHARE = $(DESTDIR)$(PREFIX)/share
UNITS = $(DESTDIR)$(PREFIX)/lib/systemd/system
# The unit is ssh on Debian and sshd elsewhere; sshd@ serves a single connection.
SSHD_DROP_INS = $(foreach unit,ssh sshd sshd@,"$(UNITS)/$(unit).service.d/keyprint.conf")
BASH_COMPLETION = $(SHARE)/bash-completion/completions/keyprint
ZSH_COMPLETION = $(SHARE)/zsh/$(ZSH_FUNCTIONS)/_keyprint
FISH_COMPLETION = $(SHARE)/fish/vendor_completions.d/keyprint.fish

# keyprint prints its own man page and completions, so they cannot drift from it. A build for
# another architecture borrows a keyprint that this machine can run.
COMPLETIONS = $(addprefix $(BUILD)/share/keyprint.,bash zsh fish)
GENERATED = $(BUILD)/share/keyprint.8 $(COMPLETIONS)
build: $(GENERATED)

NATIVE_KEYPRINT = $(BUILD)/keyprint
$(BUILD)/share/keyprint.8: $(NATIVE_KEYPRINT)
	@mkdir -p $(@D)
	$< manual > $@

$(COMPLETIONS): $(BUILD)/share/keyprint.%: $(NATIVE_KEYPRINT)
	@mkdir -p $(@D)
	$< completion $* > $@

install-data:
	$(PACKAGING)/etc-files.sh install "$(DESTDIR)" "$(PREFIX)" $(AUTH_STACK)
	install -d -m 700 "$(DESTDIR)/var/lib/keyprint" "$(DESTDIR)/etc/keyprint/enforced"
	install -D -m 644 -t "$(SHARE)/keyprint" $(PACKAGING)/selinux/keyprint.cil
	install -D -m 644 -t "$(SHARE)/keyprint/examples" $(PACKAGING)/examples/*
	chmod 755 "$(SHARE)/keyprint/examples/keyprint-helpdesk"
	cd install && find ansible -type f -exec install -D -m 644 {} "$(abspath $(SHARE))/keyprint/{}" \;
	install -d "$(UNITS)/multi-user.target.wants"
	sed 's|@BINDIR@|$(BINDIR)|' $(PACKAGING)/keyprint-tidy.service | \
		install -m 644 /dev/stdin "$(UNITS)/keyprint-tidy.service"
	ln -sf ../keyprint-tidy.service "$(UNITS)/multi-user.target.wants/"
	for file in $(SSHD_DROP_INS); do \
		sed 's|@BINDIR@|$(BINDIR)|' $(PACKAGING)/keyprint-sshd.conf | \
			install -D -m 644 /dev/stdin "$$file" || exit; \
	done

install-docs: $(GENERATED)
	install -D -m 644 -t "$(SHARE)/man/man1" $(PACKAGING)/man/keyprint-ssh.1
	install -D -m 644 -t "$(SHARE)/man/man5" $(PACKAGING)/man/keyprint-config.5
	install -D -m 644 -t "$(SHARE)/man/man8" $(PACKAGING)/man/pam_keyprint.8 $(BUILD)/share/keyprint.8
	install -D -m 644 -t "$(SHARE)/doc/keyprint" $(wildcard docs/*.md)
	install -D -m 644 $(BUILD)/share/keyprint.bash "$(BASH_COMPLETION)"
	install -D -m 644 $(BUILD)/share/keyprint.zsh "$(ZSH_COMPLETION)"
	install -D -m 644 $(BUILD)/share/keyprint.fish "$(FISH_COMPLETION)"

# Profiles stay, so that a later install finds them.
uninstall-data:
	$(PACKAGING)/etc-files.sh uninstall "$(DESTDIR)" "$(PREFIX)" $(AUTH_STACK)
	rm -f "$(SHARE)/man/man1/keyprint-ssh.1" "$(SHARE)/man/man5/keyprint-config.5" \
		"$(SHARE)/man/man8/pam_keyprint.8" "$(SHARE)/man/man8/keyprint.8" \
		"$(BASH_COMPLETION)" "$(ZSH_COMPLETION)" "$(FISH_COMPLETION)" \
		"$(UNITS)/keyprint-tidy.service" "$(UNITS)/multi-user.target.wants/keyprint-tidy.service"
	for file in $(SSHD_DROP_INS); do rm -f "$$file"; rm -df "$${file%/*}" 2>/dev/null || :; done
	rm -rf "$(SHARE)/doc/keyprint" "$(SHARE)/keyprint" "$(DESTDIR)/etc/keyprint/audit"
	for dir in /etc/keyprint/enforced /etc/keyprint/groups /etc/keyprint /var/lib/keyprint; do \
		rm -df "$(DESTDIR)$$dir" 2>/dev/null || :; \
	done

# Packages hold what `make install` installs. They are built apart from
# $(BUILD), whose module looks for the worker under another PREFIX.
NATIVE_STAGE = $(BUILD)/packages
TRIPLET = $(subst amd64,x86_64,$(subst arm64,aarch64,$(ARCH)))-linux-gnu
ifeq ($(ARCH),$(HOST_ARCH))
STAGE = $(NATIVE_STAGE)
STRIP = strip
else
STAGE = $(BUILD)/packages-$(ARCH)
STRIP = $(TRIPLET)-strip
# The compiler is found through PATH, because Go would write a full path into the programs.
CROSS_ENV = GOARCH=$(ARCH) PATH="$(abspath $(STAGE))/cross:$$PATH"
CROSS_SETTINGS = CC=cross-gcc NATIVE_KEYPRINT=$(NATIVE_STAGE)/keyprint

.PHONY: cross-compiler
package-programs: cross-compiler
cross-compiler:
	$(PACKAGING)/cross-compiler.sh $(TRIPLET) $(STAGE)/cross
	$(MAKE) $(NATIVE_STAGE)/keyprint BUILD=$(NATIVE_STAGE) PREFIX=/usr ARCH=$(HOST_ARCH)
endif
MAKE_IN_STAGE = $(CROSS_ENV) $(MAKE) BUILD=$(STAGE) PREFIX=/usr $(CROSS_SETTINGS)

packages: deb rpm

deb: LAYOUT = PAMDIR=/usr/lib/$(TRIPLET)/security AUTH_STACK=common-auth ZSH_FUNCTIONS=vendor-completions
rpm: LAYOUT = PAMDIR=/usr/lib64/security AUTH_STACK=system-auth
deb rpm: package-programs
	rm -rf $(STAGE)/$@
	+$(MAKE_IN_STAGE) install DESTDIR=$(STAGE)/$@/root $(LAYOUT)
	GO=$(GO) NFPM=$(NFPM) ARCH=$(ARCH) STRIP=$(STRIP) MAINTAINER="$(MAINTAINER)" \
		$(PACKAGING)/package.sh $@ $(STAGE)/$@ "$(DIST)" $(RELEASE)

package-programs:
	+$(MAKE_IN_STAGE) build

# These Debian packages build for the other architecture, and index and sign the repositories.
CROSS_PACKAGES = $(if $(filter amd64,$(HOST_ARCH)),\
	gcc-aarch64-linux-gnu libc6-dev-arm64-cross,gcc-x86-64-linux-gnu libc6-dev-amd64-cross)
REPO_PACKAGES = apt-utils createrepo-c gpg gpg-agent rpm

repo:
	@test -n "$$KEY" || { echo 'Name the key to sign with: make repo KEY=FINGERPRINT, or KEY=FILE' >&2; exit 2; }
	@$(CHECK_GO)$(NEED) $(BUILD_PACKAGES) $(CROSS_PACKAGES) $(REPO_PACKAGES)
	@$(PACKAGING)/repo/write.sh --check-key "$$KEY"
	$(MAKE) packages ARCH=amd64
	$(MAKE) packages ARCH=arm64
	$(MAKE) clients
	GO=$(GO) $(PACKAGING)/repo/write.sh "$$KEY" "$(DIST)" $(VERSION)

container-image: deb
	rm -rf $(STAGE)/container
	install -D -t $(STAGE)/container $(PACKAGING)/container/*
	cp "$(DIST)"/keyprint_$(VERSION)-*_$(ARCH).deb $(STAGE)/container/keyprint.deb
	$(ENGINE) build --build-arg BASE=$(BASE) -t $(IMAGE) -f $(PACKAGING)/Containerfile $(STAGE)/container

container: container-image
	@if [ -t 0 ]; then $(ENGINE) run --rm -it $(IMAGE); \
	else echo "The image is built. The tour needs a terminal: $(ENGINE) run --rm -it $(IMAGE)"; fi
