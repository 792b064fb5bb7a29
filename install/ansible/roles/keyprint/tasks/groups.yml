- name: Ask which groups enrol their members
  ansible.builtin.command: keyprint status --json
  register: keyprint_status
  changed_when: false
  check_mode: false

# Status lists only those left out who are members, so it is asked again to
# learn whether anything changed.
- name: Have the groups' members learn from their logins
  vars:
    keyprint_before: "{{ keyprint_status.stdout | from_json }}"
    keyprint_after: "{{ keyprint_enroll.stdout | from_json }}"
    keyprint_flags: "{{ keyprint_groups | map('regex_replace', '^', '--group=') | list
      + keyprint_except | map('regex_replace', '^', '--except=') | list }}"
  ansible.builtin.shell: >-
    keyprint enroll --passive {{ keyprint_flags | map('quote') | join(' ') }} >&2 && keyprint status --json
  register: keyprint_enroll
  changed_when: >-
    keyprint_enroll.rc == 0 and (keyprint_after.groups != keyprint_before.groups
    or keyprint_after.left_out | default([]) != keyprint_before.left_out | default([]))
  when: >-
    keyprint_groups | difference(keyprint_before.groups) | length > 0
    or keyprint_except | symmetric_difference(keyprint_before.left_out | default([])) | length > 0
