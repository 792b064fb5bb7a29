# "present" installs, joins and guards. "absent" undoes that, and leaves the
# machine's profiles on its disk. "purged" deletes those too.
keyprint_state: present

# The connection string of the database's owner, which belongs in a vault, and the
# one host that is handed it. That host needs keyprint, and may be localhost.
# Both are needed only to add a machine, to remove one, or to upgrade the tables.
keyprint_admin_url: ""
keyprint_admin_host: ""

# A .deb on the controller. Leave it empty where keyprint is installed in another way.
keyprint_package: ""

# The certificate, on the controller, that the database's is checked against. It is
# installed as /etc/ssl/keyprint-ca.crt, for the connection string's sslrootcert.
keyprint_ca: ""

# What the fleet calls this machine. No two may share a name.
keyprint_name: "{{ inventory_hostname }}"

# "audit" or "enforce". If it is empty, a machine keeps its mode, and a new one audits.
keyprint_mode: ""

# The other keys of /etc/keyprint/config.toml, such as {budget: 4}.
keyprint_settings: {}

# PAM services to guard. One that is taken off the list stays guarded.
keyprint_services: [login, su, sudo]

# Groups whose members are invited to enrol at their next logins, the time that each
# member has for that, and whether those who let it pass are refused.
keyprint_invite: []
keyprint_invite_within: 7d
keyprint_required: false

# Groups whose members learn from their ordinary logins instead.
keyprint_groups: []

# Members of either kind of group to leave out, such as a deploy account.
# Taking a group or a member off these lists undoes nothing.
keyprint_except: []
