- name: Ask which groups enrol their members
  ansible.builtin.command: keyprint status --json
  register: keyprint_status
  changed_when: false
  check_mode: false

# Repeating an enrolment changes nothing, and starts no one's time again.
- name: Enrol the groups, and ask again
  vars:
    keyprint_left_out: "{{ keyprint_except | map('regex_replace', '^', '--except=') | map('quote') | join(' ') }}"
    keyprint_terms: "--within {{ keyprint_invite_within | quote }}{{ ' --required' if keyprint_required | bool else '' }}"
  ansible.builtin.shell: |
    set -e
    {% for group in keyprint_invite %}
    keyprint enroll --invite --group={{ group | quote }} {{ keyprint_terms }} {{ keyprint_left_out }} >&2
    {% endfor %}
    {% for group in keyprint_groups %}
    keyprint enroll --passive --group={{ group | quote }} {{ keyprint_left_out }} >&2
    {% endfor %}
    keyprint status --json
  register: keyprint_enroll
  changed_when: >-
    keyprint_enroll.rc == 0 and keyprint_group_keys | map('extract', keyprint_before) | map('default', []) | list
    != keyprint_group_keys | map('extract', keyprint_enroll.stdout | from_json) | map('default', []) | list

- name: Report the groups that a real run would enrol, or give other terms
  vars:
    keyprint_as_wanted: >-
      {{ keyprint_before.invited_groups | selectattr('required', '==', keyprint_required | bool)
      | selectattr('within', '==', keyprint_invite_within | string) | map(attribute='group') | list }}
    keyprint_due: "{{ keyprint_invite | difference(keyprint_as_wanted) + keyprint_groups | difference(keyprint_before.groups) }}"
  ansible.builtin.debug:
    msg: A real run would enrol {{ keyprint_due | join(', ') }}.
  changed_when: true
  when: ansible_check_mode and keyprint_due | length > 0
