package postgres

// This file holds what only the owner of the database can do: making the
// tables, and making and revoking the roles of machines and admins.

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

//go:embed schema1.sql
var schema1 string

//go:embed schema2.sql
var schema2 string

// upgrades[n] takes the schema from version n to the next. A later one may add
// whatever it likes. If it changes what older releases use, it raises "oldest".
// Every role of the fleet may call the SECURITY DEFINER functions that it leaves.
var upgrades = [...]string{schema1, schema2}

const (
	// Version is that of the schema which Init makes.
	Version = len(upgrades)
	// oldestUsable is the oldest schema that this release can work with.
	oldestUsable = 2
)

const (
	insufficientPrivilege = "42501"
	undefinedTable        = "42P01"
)

// ownerTx is a transaction of the database's owner.
type ownerTx struct {
	pgx.Tx
	ctx context.Context
}

// run executes statements that take no arguments.
func (tx ownerTx) run(statements string) error {
	_, err := tx.Exec(tx.ctx, statements, pgx.QueryExecModeSimpleProtocol)
	return err
}

// runIfAllowed runs statements that the owner may lack the right to run. If the right is lacking, they
// change nothing, and the transaction goes on.
func (tx ownerTx) runIfAllowed(statements string) error {
	err := pgx.BeginFunc(tx.ctx, tx.Tx, func(pgx.Tx) error { return tx.run(statements) })
	if sqlState(err) == insufficientPrivilege {
		return nil
	}
	return err
}

// asOwner runs work in a transaction. Logins queue behind whoever waits for a
// lock, so it waits only briefly, and then starts again.
//
// Before PostgreSQL 15, any role can create functions and operators in the schema
// "public". The fixed search path keeps the owner from running them.
func (db *DB) asOwner(work func(ownerTx) error) (err error) {
	options := pgx.TxOptions{BeginQuery: `BEGIN ISOLATION LEVEL READ COMMITTED;
		SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL lock_timeout = '2s'`}
	for range 10 {
		err = db.session(func(ctx context.Context, conn *pgx.Conn) error {
			return pgx.BeginTxFunc(ctx, conn, options, func(tx pgx.Tx) error { return work(ownerTx{tx, ctx}) })
		})
		if sqlState(err) != lockTimeout {
			break
		}
	}
	switch sqlState(err) {
	case insufficientPrivilege:
		return fmt.Errorf("%w; this takes the role that owns the database, with CREATEROLE", err)
	case undefinedTable, noSchema:
		return errors.New(`the database has no tables yet: run "keyprint fleet init"`)
	}
	return err
}

// takeTurn makes the owner's transactions wait for each other, because PostgreSQL
// fails the second of two grants on one object. The lock holds up no reader.
const takeTurn = `LOCK TABLE keyprint.version IN SHARE UPDATE EXCLUSIVE MODE`

// Init creates or upgrades the schema, and returns its version before and after.
// It also gives the fleet's roles any right that they lack, as after a restore.
func (db *DB) Init() (before, after int, err error) {
	db.Timeout = max(db.Timeout, 10*time.Minute) // An upgrade may rewrite a long history.
	err = db.asOwner(func(tx ownerTx) error {
		if before, err = tx.schemaVersion(); err != nil {
			return err
		}
		for after = before; after < Version; after++ {
			if err := tx.run(upgrades[after]); err != nil {
				return err
			}
		}
		if before == 1 {
			if err := tx.convertDocuments(); err != nil {
				return err
			}
		}
		if err := tx.run(takeTurn); err != nil {
			return err
		}
		rows, _ := tx.Query(tx.ctx, `SELECT quote_ident(role) FROM keyprint.roles JOIN pg_roles ON rolname = role
			WHERE revoked IS NULL AND pg_has_role(oid, 'member')`)
		roles, err := pgx.CollectRows(rows, pgx.RowTo[string]) // This returns the query's error too.
		if err != nil || len(roles) == 0 {
			return err
		}
		return tx.grantAccess(strings.Join(roles, ", "))
	})
	return before, after, err
}

// schemaVersion returns 0 for an empty database. The version cannot change until the transaction ends.
func (tx ownerTx) schemaVersion() (version int, err error) {
	if err := tx.run(`SELECT pg_advisory_xact_lock(hashtext('keyprint'))`); err != nil {
		return 0, err
	}
	var exists bool
	err = tx.QueryRow(tx.ctx, `SELECT to_regclass('keyprint.version') IS NOT NULL`).Scan(&exists)
	if err == nil && exists {
		err = tx.QueryRow(tx.ctx, `SELECT version FROM keyprint.version`).Scan(&version)
	}
	return version, err
}

// grantAccess gives a list of quoted roles all that they need. It relies on no
// right of PUBLIC's, since a hardened server has revoked those.
func (tx ownerTx) grantAccess(roles string) error {
	var statements string
	err := tx.QueryRow(tx.ctx, `
		SELECT format('GRANT CONNECT ON DATABASE %2$I TO %1$s; GRANT USAGE ON SCHEMA keyprint TO %1$s; '
			'GRANT EXECUTE ON ROUTINE %3$s TO %1$s',
			$1::text, current_database(), string_agg(oid::regprocedure::text, ', '))
		FROM pg_proc WHERE pronamespace = 'keyprint'::regnamespace AND prosecdef`, roles).Scan(&statements)
	if err != nil {
		return err
	}
	return tx.run(statements)
}

// registration is what the fleet and the server know about a name.
type registration struct {
	// role is empty if the fleet has never had the name.
	role    string
	revoked bool
	// onServer is false for a role that a dump of the database alone has left behind.
	onServer bool
}

// lookUp waits for the owner's other transactions, and then finds a name.
func (tx ownerTx) lookUp(name string) (r registration, err error) {
	if err := tx.run(takeTurn); err != nil {
		return r, err
	}
	err = tx.QueryRow(tx.ctx, `SELECT role, revoked IS NOT NULL, EXISTS (SELECT FROM pg_roles WHERE rolname = role)
		FROM keyprint.roles WHERE name = $1`, name).Scan(&r.role, &r.revoked, &r.onServer)
	if errors.Is(err, pgx.ErrNoRows) {
		return r, nil
	}
	return r, err
}

// PostgreSQL allows 63 bytes for a role's name, and the prefix takes nine.
const rolePrefix = "keyprint_"

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,53}$`)

// ErrNameInUse keeps Add from cutting a working machine off by accident.
var ErrNameInUse = errors.New("the fleet has that name already")

// Add makes a new role for a machine or an admin, and returns its URL. If the name
// has a role that works, Add needs replace, and revokes that role first.
func (db *DB) Add(name string, admin, replace bool) (url string, err error) {
	if !validName.MatchString(name) {
		return "", errors.New(
			"a name has up to 54 letters, digits, dots, dashes and underscores, and starts with a letter or a digit")
	}
	role, password := "", rand.Text()
	verifier, err := scramVerifier(password)
	if err != nil {
		return "", err
	}
	if replace {
		if _, err := db.Revoke(name); err != nil && !errors.Is(err, errNoRole) {
			return "", err
		}
	}
	err = db.asOwner(func(tx ownerTx) error {
		old, err := tx.lookUp(name)
		if err != nil {
			return err
		}
		if old.onServer && !old.revoked {
			return ErrNameInUse
		}
		if role, err = tx.unusedRole(name, old); err != nil {
			return err
		}
		// The limit keeps one machine from using up the connections of all. The owner
		// becomes a member of the role, because only a member may end its sessions.
		quoted := pgx.Identifier{role}.Sanitize()
		const create = `CREATE ROLE %s LOGIN CONNECTION LIMIT 50 PASSWORD '%s'; GRANT %[1]s TO CURRENT_USER`
		if err := tx.run(fmt.Sprintf(create, quoted, verifier)); err != nil {
			return err
		}
		if err := tx.grantAccess(quoted); err != nil {
			return err
		}
		_, err = tx.Exec(tx.ctx, `INSERT INTO keyprint.roles (name, role, admin) VALUES ($1, $2, $3)
			ON CONFLICT (name) DO UPDATE SET role = excluded.role, admin = excluded.admin, revoked = NULL,
				enforces = true, cloned = NULL, earlier_instance = NULL`,
			name, role, admin)
		return err
	})
	if err != nil {
		return "", err
	}
	return urlFor(db.url, db.config, role, password), nil
}

// unusedRole chooses a role's name, with a random ending if the plain one has been used.
//
// A role that exists is never given a new password. It may belong to another
// database, the owner may have no right to alter it, and a pooler would go on
// serving the clients that had connected with its old password.
func (tx ownerTx) unusedRole(name string, old registration) (string, error) {
	role := rolePrefix + name
	var exists bool
	err := tx.QueryRow(tx.ctx, `SELECT EXISTS (SELECT FROM pg_roles WHERE rolname = $1)`, role).Scan(&exists)
	if exists || old.role != "" {
		role = fmt.Sprintf("%.54s_%.8s", role, strings.ToLower(rand.Text()))
	}
	return role, err
}

// scramVerifier is what the server keeps of a password (RFC 5803). Sending that
// keeps the password itself out of the server's log.
func scramVerifier(password string) (string, error) {
	const iterations = 4096
	salt := []byte(rand.Text())
	salted, err := pbkdf2.Key(sha256.New, password, salt, iterations, sha256.Size)
	keyed := func(text string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(text))
		return mac.Sum(nil)
	}
	storedKey, serverKey := sha256.Sum256(keyed("Client Key")), keyed("Server Key")
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s",
		iterations, encode(salt), encode(storedKey[:]), encode(serverKey)), err
}

var errNoRole = errors.New("the fleet has no machine or admin")

// Revoke ends a role's rights and its sessions, and reports whether it had any
// rights. A machine that has been broken into may be holding locks, so its
// sessions are ended both before and after.
func (db *DB) Revoke(name string) (changed bool, err error) {
	var r registration
	err = db.asOwner(func(tx ownerTx) error {
		if r, err = tx.lookUp(name); err != nil {
			return err
		}
		if r.role == "" {
			return fmt.Errorf("%w %q", errNoRole, name)
		}
		if r.onServer {
			if err := tx.shutOut(r.role); err != nil {
				return err
			}
		}
		// Every function of the schema checks this, so it holds even if the role can still connect.
		_, err := tx.Exec(tx.ctx, `UPDATE keyprint.roles SET revoked = coalesce(revoked, now()) WHERE name = $1`, name)
		return err
	})
	if err != nil {
		return false, err
	}
	return !r.revoked, db.asOwner(func(tx ownerTx) error { return tx.endSessions(r.role) })
}

// shutOut takes away a role's sessions, its access to the schema, and its means to log in.
//
// From PostgreSQL 16, the owner cannot alter a role that it made under an earlier
// version. It can still act as that role, and any role may drop its own password.
func (tx ownerTx) shutOut(role string) error {
	if err := tx.endSessions(role); err != nil {
		return err
	}
	for _, statements := range []string{
		`REVOKE ALL ON SCHEMA keyprint FROM %s; REVOKE ALL ON ALL ROUTINES IN SCHEMA keyprint FROM %[1]s`,
		`ALTER ROLE %s NOLOGIN`,
		`SET LOCAL ROLE %s; ALTER ROLE CURRENT_USER PASSWORD NULL; RESET ROLE`,
	} {
		if err := tx.runIfAllowed(fmt.Sprintf(statements, pgx.Identifier{role}.Sanitize())); err != nil {
			return err
		}
	}
	return nil
}

func (tx ownerTx) endSessions(role string) error {
	_, err := tx.Exec(tx.ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE usename = $1 AND pg_has_role(usesysid, 'usage')`, role)
	return err
}
