- name: Check the variables
  ansible.builtin.assert:
    that:
      - keyprint_state in ['present', 'absent', 'purged']
      - keyprint_mode in ['', 'audit', 'enforce']
      - keyprint_invite | intersect(keyprint_groups) | length == 0
    fail_msg: >-
      keyprint_state must be present, absent or purged, and keyprint_mode must be audit, enforce or empty.
      No group can be in both keyprint_invite and keyprint_groups.
    quiet: true

# A config that names no mode enforces, but that matters only once a service is guarded.
- name: Ask whether keyprint is installed, and in which mode
  ansible.builtin.shell: |
    installed=false mode=audit
    if command -v keyprint >/dev/null; then installed=true; fi
    if grep -Rqs '^[^#]*pam_keyprint' /etc/pam.d; then mode=enforce; fi
    for named in audit enforce; do
      if grep -Eiqs "^[^#[:alnum:]]*mode[^#[:alnum:]]+$named" /etc/keyprint/config.toml; then mode=$named; fi
    done
    printf '{"installed": %s, "mode": "%s"}' $installed $mode
  register: keyprint_probe
  changed_when: false
  check_mode: false

- name: Install keyprint, join the fleet and guard the services
  ansible.builtin.include_tasks: install.yml
  when: keyprint_state == 'present'

- name: Leave the fleet and remove keyprint
  ansible.builtin.include_tasks: uninstall.yml
  when: keyprint_state != 'present'
