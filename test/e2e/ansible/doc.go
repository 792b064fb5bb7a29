// Package ansible tests the role that keyprint's package ships, with real Ansible, sshd and sudo.
package ansible
