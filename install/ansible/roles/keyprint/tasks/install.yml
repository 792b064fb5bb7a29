- name: Copy the package
  ansible.builtin.copy:
    src: "{{ keyprint_package }}"
    dest: /var/cache/keyprint.deb
    mode: "0644"
  register: keyprint_copy
  when: keyprint_package | length > 0

- name: Install the package
  ansible.builtin.apt:
    deb: /var/cache/keyprint.deb
  when:
    - keyprint_package | length > 0
    - not (ansible_check_mode and keyprint_copy is changed)

- name: Install the certificate that vouches for the database
  ansible.builtin.copy:
    src: "{{ keyprint_ca }}"
    dest: /etc/ssl/keyprint-ca.crt
    mode: "0644"
  when: keyprint_ca | length > 0

# This comes before joining and guarding, so that a machine meant to audit never enforces.
- name: Write the config
  ansible.builtin.template:
    src: config.toml.j2
    dest: /etc/keyprint/config.toml
    owner: root
    mode: "0644"
    validate: keyprint doctor --config %s

- name: Join the fleet
  ansible.builtin.import_tasks: join.yml

- name: Guard the services
  ansible.builtin.command:
    argv: "{{ ['keyprint', 'enable', '--dry-run' if ansible_check_mode else '--yes', '--json', '--'] + keyprint_services }}"
  register: keyprint_enable
  changed_when: keyprint_enable.rc == 0 and (keyprint_enable.stdout | from_json).changed
  check_mode: false
  when: keyprint_runs and keyprint_services | length > 0

# This comes last, because a required group may refuse the sudo that Ansible itself uses.
- name: Enrol the groups
  ansible.builtin.import_tasks: groups.yml
  when: keyprint_runs and (keyprint_invite + keyprint_groups) | length > 0

- name: Report what --check cannot try without keyprint
  ansible.builtin.debug:
    msg: >-
      A real run would guard {{ keyprint_services | join(', ') or 'no service' }},
      and enrol {{ (keyprint_invite + keyprint_groups) | join(', ') or 'no group' }}.
  changed_when: true
  when: not keyprint_runs
