# Paths are relative to the directory that package.sh stages.
name: keyprint
version: ${VERSION}
release: 1
arch: ${ARCH}
section: admin
priority: optional
maintainer: ${MAINTAINER}
license: MIT
changelog: changelog.yaml
description: |-
  PAM module that checks the rhythm in which a password is typed
  keyprint times the keystrokes of a password and fails the login when the
  rhythm is not the owner's. It guards login, su, sudo and sshd. Recovery
  codes or another PAM module are the owner's way back in.

  Installing it changes no login. "keyprint enable" guards a service and
  "keyprint enroll" a user.

rpm:
  group: System Environment/Base
  buildhost: localhost

overrides:
  deb:
    depends: [libc6 (>= 2.34), libpam0g (>= 1.4.0), libpam-runtime]
    suggests: [openssh-client, pamtester]
    scripts:
      postinstall: after-install.sh
      preremove: deb/prerm
      postremove: deb/postrm
  rpm:
    depends: [glibc >= 2.34, pam >= 1.4.0, /bin/sh]
    scripts:
      postinstall: after-install.sh
      preremove: rpm/preun
      postremove: rpm/postun

# package.sh appends the files under /usr.
contents:
  - {src: root/etc, dst: /etc, type: config|noreplace}
  - {dst: /etc/keyprint, type: dir}
  - {dst: /etc/keyprint/enforced, type: dir, file_info: {mode: 0700}}
  - {dst: /var/lib/keyprint, type: dir, file_info: {mode: 0700}}
  - {src: LICENSE, dst: /usr/share/licenses/keyprint/LICENSE, type: license, packager: rpm, file_info: {mode: 0644}}
  - {dst: /usr/share/licenses/keyprint, type: dir, packager: rpm}
