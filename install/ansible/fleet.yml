# ansible.md, in keyprint's manual, shows how to run this.
# roles/keyprint/defaults/main.yml lists the variables.
- name: Guard a fleet with keyprint
  hosts: keyprint
  become: true
  gather_facts: false
  roles: [keyprint]
