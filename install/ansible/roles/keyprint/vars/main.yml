# These are worked out from what the tasks have registered. They are not settings.
keyprint_found: "{{ keyprint_probe.stdout | from_json }}"
keyprint_fleet: "{{ keyprint_membership.stdout | default('{\"joined\": false}') | from_json }}"
keyprint_before: "{{ keyprint_status.stdout | from_json }}"
keyprint_group_keys: [groups, invited_groups, left_out]
keyprint_has_admin: "{{ keyprint_admin_url | length > 0 and keyprint_admin_host | length > 0 }}"

# With --check, the package has not really been installed.
keyprint_runs: "{{ keyprint_found.installed or not ansible_check_mode }}"
