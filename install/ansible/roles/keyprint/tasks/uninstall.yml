- name: Find this machine's place in the fleet
  ansible.builtin.import_tasks: membership.yml

# This comes first, so that no later task's sudo depends on keyprint.
- name: Stop guarding every service
  ansible.builtin.command: keyprint disable --all --json {{ '--dry-run' if ansible_check_mode else '--yes' }}
  register: keyprint_disable
  changed_when: keyprint_disable.rc == 0 and (keyprint_disable.stdout | from_json).changed
  check_mode: false
  when: keyprint_found.installed

# The machine leaves last, so that a run which fails before then can be repeated.
- name: Leave the fleet
  when: keyprint_fleet.joined
  block:
    - name: Send the fleet what it has not heard yet
      ansible.builtin.command: keyprint fleet sync
      changed_when: false
      when: keyprint_fleet.reachable

    - name: Revoke this machine's role
      ansible.builtin.shell:
        cmd: KEYPRINT_ADMIN_URL="$(cat)" keyprint fleet revoke -- {{ keyprint_fleet.machine | quote }}
        stdin: "{{ keyprint_admin_url }}"
      delegate_to: "{{ keyprint_admin_host }}"
      become: false
      no_log: true
      changed_when: true

    - name: Stand alone
      ansible.builtin.command: keyprint fleet leave --yes --force
      changed_when: true

  rescue:
    - name: Say why leaving failed
      ansible.builtin.fail:
        msg: "{{ ansible_failed_result.stderr | default(ansible_failed_result.msg, true) }}"

- name: Remove the package
  ansible.builtin.package:
    name: keyprint
    state: absent
    purge: "{{ true if keyprint_state == 'purged' else omit }}"

- name: Remove the files that the role copied
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ ['/var/cache/keyprint.deb'] + (['/etc/ssl/keyprint-ca.crt'] if keyprint_ca else []) }}"
