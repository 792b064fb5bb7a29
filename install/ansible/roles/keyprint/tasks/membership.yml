- name: Ask whether this machine has joined
  ansible.builtin.command: keyprint fleet status --json
  register: keyprint_membership
  changed_when: false
  check_mode: false
  when: keyprint_found.installed

- name: Check that the owner's connection string is there if it is needed
  ansible.builtin.assert:
    that: keyprint_has_admin or keyprint_fleet.joined == (keyprint_state == 'present')
    fail_msg: >-
      To add or remove a machine, set keyprint_admin_url, and name the one host
      that may be handed it in keyprint_admin_host.
    quiet: true
