package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// parse reads a connection string, and refuses one that could send a profile or
// a password across a network to a server that has not proved who it is.
func parse(text string) (*pgx.ConnConfig, error) {
	if !isURL(text) && !setting.MatchString(text) {
		return nil, errors.New("that is not a PostgreSQL connection string, such as postgresql://USER@HOST/DATABASE")
	}
	config, err := pgx.ParseConfig(text)
	if err != nil {
		// pgx's error quotes the string, and cannot hide the password in one that is malformed.
		if file, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fmt.Errorf("the connection string names a file that cannot be read: %w", file)
		}
		return nil, errors.New("the connection string is malformed, or has an option that is not valid")
	}
	for _, h := range hostsOf(config) {
		if !isLocal(h.Host) && !verified(h) {
			return nil, fmt.Errorf(
				"the host %q is not on this machine, so the connection string needs sslmode=verify-full", h.Host)
		}
	}
	if err := takeClientOptions(config); err != nil {
		return nil, err
	}
	if unverified(config) && config.RequireAuth == "" {
		config.RequireAuth = "!password" // A server that may be an impostor must not be told the password.
	}
	// If the server listens only on 127.0.0.1, any local user can listen on ::1.
	lookUp := config.LookupFunc
	config.LookupFunc = func(ctx context.Context, host string) ([]string, error) {
		if host == "localhost" {
			return []string{"127.0.0.1"}, nil
		}
		return lookUp(ctx, host)
	}
	if several(config) {
		// Every login writes, so a standby is of no use.
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 2*time.Second)
	// A prepared statement would not follow the client from one pooled connection to the next.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.RuntimeParams["application_name"] = "keyprint"
	return config, nil
}

// These options are libpq's own. pgx does not know them, and would send them to
// the server, which refuses the connection.
var (
	// tuningOptions can be dropped without making a connection less safe.
	tuningOptions = []string{
		"client_encoding", "fallback_application_name", "gssdelegation", "gssencmode", "gsslib", "keepalives",
		"keepalives_count", "keepalives_idle", "keepalives_interval", "load_balance_hosts", "ssl_max_protocol_version",
		"ssl_min_protocol_version", "sslcompression", "sslkeylogfile", "tcp_user_timeout",
	}
	// refusedOptions ask for a check or a route that keyprint would not provide.
	refusedOptions = []struct{ name, cure string }{
		{"hostaddr", "put the address in /etc/hosts instead"},
		{"requirepeer", "take it out"},
		{"requiressl", "use sslmode=verify-full instead"},
		{"sslcrl", "take it out, and trust only a CA whose certificates are all valid"},
		{"sslcrldir", "take it out, and trust only a CA whose certificates are all valid"},
	}
)

// takeClientOptions keeps libpq's own options from reaching the server.
func takeClientOptions(config *pgx.ConnConfig) error {
	options := config.RuntimeParams
	for _, refused := range refusedOptions {
		if options[refused.name] != "" {
			return fmt.Errorf("keyprint does not support %s in a connection string: %s", refused.name, refused.cure)
		}
		delete(options, refused.name)
	}
	if options["gssencmode"] == "require" {
		return errors.New("keyprint does not support gssencmode=require: use sslmode=verify-full instead")
	}
	for _, h := range hostsOf(config) {
		// Go never accepts less than TLS 1.2.
		if h.TLSConfig != nil && strings.EqualFold(options["ssl_min_protocol_version"], "TLSv1.3") {
			h.TLSConfig.MinVersion = tls.VersionTLS13
		}
	}
	for _, name := range tuningOptions {
		delete(options, name)
	}
	return nil
}

// dial connects. It explains the one kind of certificate that psql accepts and Go does not.
func dial(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	mismatch, ok := errors.AsType[x509.HostnameError](err)
	if !ok || len(mismatch.Certificate.DNSNames)+len(mismatch.Certificate.IPAddresses) > 0 {
		return conn, err
	}
	kind := "DNS"
	if net.ParseIP(mismatch.Host) != nil {
		kind = "IP"
	}
	return nil, fmt.Errorf("the server's certificate has no subject alternative name, and a common name is not "+
		"enough: issue it again with subjectAltName=%s:%s", kind, mismatch.Host)
}

func hostsOf(c *pgx.ConnConfig) []*pgconn.FallbackConfig {
	return append([]*pgconn.FallbackConfig{{Host: c.Host, Port: c.Port, TLSConfig: c.TLSConfig}}, c.Fallbacks...)
}

func verified(h *pgconn.FallbackConfig) bool {
	return h.TLSConfig != nil && !h.TLSConfig.InsecureSkipVerify
}

func unverified(c *pgx.ConnConfig) bool {
	return slices.ContainsFunc(hostsOf(c), func(h *pgconn.FallbackConfig) bool { return !verified(h) })
}

// Unverified reports whether any host is reached without a certificate's proof.
func (db *DB) Unverified() bool { return unverified(db.config) }

// several reports whether the string names more than one server.
func several(c *pgx.ConnConfig) bool {
	return slices.ContainsFunc(c.Fallbacks, func(h *pgconn.FallbackConfig) bool {
		return h.Host != c.Host || h.Port != c.Port
	})
}

func isLocal(host string) bool {
	return strings.HasPrefix(host, "/") || host == "localhost" || net.ParseIP(host).IsLoopback()
}

func isURL(text string) bool {
	return strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://")
}

var (
	setting = regexp.MustCompile(`(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|[^\s\\])*))`)
	escaped = regexp.MustCompile(`\\(.)`)
	// personal are the settings that say who connects, and not to what.
	personal = []string{"user", "password", "passfile", "sslcert", "sslkey", "sslpassword", "service", "servicefile"}
)

// urlFor returns a URL with the hosts and options of an admin's string, for another role.
func urlFor(text string, config *pgx.ConnConfig, role, password string) string {
	hosts, options := "", url.Values{}
	if isURL(text) {
		_, rest, _ := strings.Cut(text, "://")
		authority, _, _ := strings.Cut(rest, "/")
		hosts, _, _ = strings.Cut(authority[strings.LastIndex(authority, "@")+1:], "?")
		_, query, _ := strings.Cut(rest[strings.LastIndex(authority, "@")+1:], "?")
		options, _ = url.ParseQuery(strings.ReplaceAll(query, "+", "%2B")) // pgx has already checked the syntax.
	} else {
		for _, match := range setting.FindAllStringSubmatch(text, -1) {
			options.Set(match[1], escaped.ReplaceAllString(match[2]+match[3], "$1"))
		}
	}
	for _, key := range append(personal, "dbname", "database") {
		options.Del(key)
	}
	if hosts == "" && !options.Has("host") { // The host came from the admin's environment.
		options.Set("host", config.Host)
		options.Set("port", fmt.Sprint(config.Port))
	}
	database := url.PathEscape(cmp.Or(config.Database, config.User))
	address := "postgresql://" + url.UserPassword(role, password).String() + "@" + hosts + "/" + database
	if len(options) > 0 {
		address += "?" + strings.NewReplacer("+", "%20", "%2F", "/", "%2C", ",").Replace(options.Encode())
	}
	return address
}
