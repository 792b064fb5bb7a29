package sshd

import (
	"slices"
	"strings"
)

// sshd -T answers for one user at one address, but a promise must hold for all.
// So keyprint works out the few settings that it needs itself, for every way in
// which Match blocks can combine.

// connection is a kind of login: the criteria of the Match lines that it meets.
type connection []string

func (conn connection) meets(scope []string) bool {
	return !slices.ContainsFunc(scope, func(criteria string) bool {
		return !matchesAll(criteria) && !slices.Contains(conn, criteria)
	})
}

// defaults are sshd's own, where they are not "no".
var defaults = map[string]string{keyPassword: "yes", keyPrompts: "yes", keyMethods: "any", keyService: ownService}

// setting returns the directive that holds for a connection: the first in a
// block that it meets, or else the first outside any block.
func (c config) setting(keyword string, conn connection) directive {
	var global []directive
	for _, d := range c {
		switch {
		case d.keyword != keyword || !conn.meets(d.scope):
		case d.scoped() && keyword != keyUsePAM: // No block can override UsePAM.
			return d
		default:
			global = append(global, d)
		}
	}
	return append(global, directive{keyword: keyword, value: defaults[keyword], file: "sshd's default"})[0]
}

func (c config) on(keyword string, conn connection) bool { return c.setting(keyword, conn).yes() }

func (c config) usesPAM() bool { return c.on(keyUsePAM, nil) }

// prompts reports whether keyboard-interactive works. Without PAM it lets nobody in.
func (c config) prompts(conn connection) bool { return c.usesPAM() && c.on(keyPrompts, conn) }

// takesPassword reports whether either method that asks for a password works.
func (c config) takesPassword(conn connection) bool {
	return c.on(keyPassword, conn) || c.prompts(conn)
}

// connections returns those that meet up to three of the config's blocks, the
// simplest first. No question here turns on more than three settings that a block
// can change, so more blocks give no new answer. It takes any two blocks to be
// able to overlap, which may find a fault that no real login meets, but hides none.
func (c config) connections() []connection {
	all := []connection{nil}
	blocks := c.distinctBlocks()
	for i, a := range blocks {
		all = append(all, a)
		for j, b := range blocks[:i] {
			all = append(all, slices.Concat(a, b))
			for _, third := range blocks[:j] {
				all = append(all, slices.Concat(a, b, third))
			}
		}
	}
	slices.SortStableFunc(all, func(a, b connection) int { return len(a) - len(b) })
	return all
}

// distinctBlocks returns the blocks' scopes. Of many that set the same, as with a
// block for each sftp user, the first and the last stand for all.
func (c config) distinctBlocks() []connection {
	var scopes []connection
	sets := map[string]string{}
	key := func(scope []string) string { return strings.Join(scope, "\n") }
	for _, d := range c {
		if !d.scoped() {
			continue
		}
		if sets[key(d.scope)] == "" {
			scopes = append(scopes, d.scope)
		}
		sets[key(d.scope)] += d.keyword + " " + d.value + "\n"
	}
	first, last := map[string]int{}, map[string]int{}
	for i, scope := range scopes {
		last[sets[key(scope)]] = i
	}
	for i, scope := range slices.Backward(scopes) {
		first[sets[key(scope)]] = i
	}
	var distinct []connection
	for i, scope := range scopes {
		if set := sets[key(scope)]; i == first[set] || i == last[set] {
			distinct = append(distinct, scope)
		}
	}
	return distinct
}
