- name: Find this machine's place in the fleet
  ansible.builtin.import_tasks: membership.yml

# Connection strings travel on standard input: Ansible would put an `environment`
# on a command line, where ps and sudo's log show it. no_log hides errors too, so
# the rescue shows what keyprint said, which never holds a secret.
- name: Join, without showing a secret
  when: keyprint_has_admin and not ansible_check_mode
  block:
    - name: Create or upgrade the tables
      ansible.builtin.command:
        cmd: keyprint fleet init --json -
        stdin: "{{ keyprint_admin_url }}"
      delegate_to: "{{ keyprint_admin_host }}"
      become: false
      run_once: true # noqa: run-once[task] (with the free strategy it runs for each host, which does no harm)
      no_log: true
      register: keyprint_init
      changed_when: keyprint_init.rc == 0 and (keyprint_init.stdout | from_json).changed

    # An earlier run may have ended between this task and the next, so the role is replaced.
    - name: Make this machine's role
      ansible.builtin.shell:
        cmd: KEYPRINT_ADMIN_URL="$(cat)" keyprint fleet add --replace -- {{ keyprint_name | quote }}
        stdin: "{{ keyprint_admin_url }}"
      delegate_to: "{{ keyprint_admin_host }}"
      become: false
      no_log: true
      register: keyprint_role
      changed_when: true
      when: not keyprint_fleet.joined

    - name: Join with that role
      ansible.builtin.command:
        cmd: keyprint fleet join --yes -
        stdin: "{{ keyprint_role.stdout }}"
      no_log: true
      changed_when: true
      when: not keyprint_fleet.joined

  rescue:
    - name: Say why joining failed
      ansible.builtin.fail:
        msg: "{{ ansible_failed_result.stderr | default(ansible_failed_result.msg, true) }}"

- name: Report that a real run would join
  ansible.builtin.debug:
    msg: A real run would join the fleet as {{ keyprint_name }}.
  changed_when: true
  when: ansible_check_mode and not keyprint_fleet.joined

# A machine that was revoked must not get a new role just by being in the inventory.
# This asks again, and waits a little, because the tables may just have been upgraded.
- name: Check that a machine that had joined still reaches the database
  ansible.builtin.command: keyprint fleet status --json
  register: keyprint_reach
  changed_when: false
  check_mode: false
  until: keyprint_reach.rc == 0 and (keyprint_reach.stdout | from_json).reachable
  retries: 2
  delay: 2
  when: keyprint_fleet.joined and not keyprint_fleet.reachable
