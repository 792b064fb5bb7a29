package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"keyprint/account"
)

// setting is one key of the file.
type setting struct {
	key, allowed string
	// set decodes the key's value into c and reports whether it is allowed.
	set func(c *Config, v value) bool
}

// value is a key's value, not yet decoded.
type value struct {
	file *toml.MetaData
	raw  toml.Primitive
}

func decode[T any](v value, into *T) bool { return v.file.PrimitiveDecode(v.raw, into) == nil }

func decodeWord[T ~string](v value, into *T, allowed ...T) bool {
	decoded := decode(v, into)
	*into = T(strings.ToLower(string(*into)))
	return decoded && slices.Contains(allowed, *into)
}

// maxGrace bounds longest_grace.
const maxGrace = 24 * time.Hour

var settings = []setting{
	{"mode", `"enforce" or "audit"`, func(c *Config, v value) bool {
		return decodeWord(v, &c.Mode, Enforce, Audit)
	}},
	{"strictness", "a number from -1 (lenient) to 1 (strict)", func(c *Config, v value) bool {
		return decode(v, &c.Strictness) && c.Strictness >= -1 && c.Strictness <= 1
	}},
	{"budget", fmt.Sprint("a whole number from 1 to ", account.MaxBudget), func(c *Config, v value) bool {
		return decode(v, &c.Budget) && c.Budget >= 1 && c.Budget <= account.MaxBudget
	}},
	{"require_releases", `a list of PAM services, such as ["login"]`, func(c *Config, v value) bool {
		return decode(v, &c.RequireReleases) && serviceNames(c.RequireReleases)
	}},
	{"audit_services", `a list of PAM services, such as ["sshd"]`, func(c *Config, v value) bool {
		return decode(v, &c.AuditServices) && serviceNames(c.AuditServices)
	}},
	{"new_places", `"fallback" or "score"`, func(c *Config, v value) bool {
		return decodeWord(v, &c.NewPlaces, AskFallback, Score)
	}},
	{"longest_grace", `a time of up to "24h", such as "30m", or "0" for none`, func(c *Config, v value) bool {
		var text string
		if number := 1; decode(v, &number) && number == 0 {
			text = "0"
		} else if !decode(v, &text) {
			return false
		}
		length, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
		c.LongestGrace = length
		return err == nil && length >= 0 && length <= maxGrace
	}},
}

func serviceNames(names []string) bool {
	return !slices.ContainsFunc(names, func(s string) bool { return s == "" || strings.ContainsAny(s, "/,; ") })
}

// maxNesting bounds the brackets and dots on a line: the TOML library's time
// and memory grow with the square of the depth, and no key here nests.
const maxNesting = 64

// Parse reads the text of a config. An error names the line and what is allowed.
func Parse(text string) (Config, error) {
	if err := checkNesting(text); err != nil {
		return Config{}, err
	}
	var values map[string]toml.Primitive
	file, err := toml.Decode(text, &values)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return Config{}, fmt.Errorf("line %d: %s; %s", syntax.Position.Line, syntax.Message, hint(syntax.LastKey))
	} else if err != nil {
		return Config{}, err
	}
	c := Default()
	seen := make([]bool, len(settings))
	for _, key := range file.Keys() {
		var problem string
		switch i := find(key[0]); {
		case i < 0:
			problem = fmt.Sprintf("unknown key %q; %s", key[0], hint(""))
		case seen[i]:
			problem = settings[i].key + " is set twice"
		case !settings[i].set(&c, value{&file, values[key[0]]}):
			problem = hint(key[0])
		default:
			seen[i] = true
			continue
		}
		return Config{}, fmt.Errorf("line %d: %s", lineOf(&file, values, key), problem)
	}
	return c, nil
}

func checkNesting(text string) error {
	// Braces are counted over the whole text, because an inline table may span lines.
	braces := 0
	for i, line := range strings.Split(text, "\n") {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		braces += strings.Count(line, "{")
		if braces+strings.Count(line, ".")+strings.Count(line, "[") > maxNesting {
			return fmt.Errorf("line %d: more than %d brackets and dots; %s", i+1, maxNesting, hint(""))
		}
	}
	return nil
}

func find(key string) int {
	return slices.IndexFunc(settings, func(s setting) bool { return strings.EqualFold(s.key, key) })
}

// hint says what a key allows, or which keys there are.
func hint(key string) string {
	if i := find(key); i >= 0 {
		return settings[i].key + " must be " + settings[i].allowed
	}
	keys := make([]string, len(settings))
	for i, s := range settings {
		keys[i] = s.key
	}
	return "the keys are " + strings.Join(keys, ", ")
}

// lineOf finds a key's line, which the library reveals only in a decoding error.
func lineOf(file *toml.MetaData, table map[string]toml.Primitive, key toml.Key) int {
	value := table[key[0]]
	if len(key) > 1 {
		var inner map[string]toml.Primitive
		if file.PrimitiveDecode(value, &inner) == nil {
			return lineOf(file, inner, key[1:])
		}
	}
	located, _ := errors.AsType[toml.ParseError](file.PrimitiveDecode(value, &refusal{}))
	return located.Position.Line
}

// refusal fails to decode from any value.
type refusal struct{}

func (*refusal) UnmarshalTOML(any) error { return errors.ErrUnsupported }
