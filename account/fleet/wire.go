package fleet

// A row is written in the same way to the agent's socket and to the cache: a line
// of JSON, and then the bytes of its models. As JSON they would take far longer to read.

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"keyprint/account"
	"keyprint/account/seal"
)

// Message is a row, or a request or a reply that has one.
type Message interface{ row() *Row }

func (r *Row) row() *Row     { return r }
func (r *Request) row() *Row { return &r.Row }
func (r *Reply) row() *Row   { return &r.Row }

// envelope is a message's line. Sizes is null if its row has no models.
type envelope struct {
	Message Message `json:"message"`
	Sizes   []int   `json:"sizes"`
}

// Encode returns the bytes of a message.
func Encode(m Message) ([]byte, error) {
	e, models := envelope{Message: m}, m.row().Models
	if models != nil {
		e.Sizes = []int{}
	}
	for _, model := range models {
		e.Sizes = append(e.Sizes, len(model))
	}
	line, err := json.Marshal(e)
	return slices.Concat(append([][]byte{line, {'\n'}}, models...)...), err
}

// Send writes a message all at once.
func Send(to io.Writer, m Message) error {
	text, err := Encode(m)
	if err == nil {
		_, err = to.Write(text)
	}
	return err
}

var errTooLarge = errors.New("a row has more models, or larger ones, than an account can")

// Receive reads the next message into m.
func Receive(from *bufio.Reader, m Message) error {
	e := envelope{Message: m}
	line, err := from.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &e)
	}
	if err != nil || e.Sizes == nil {
		return err
	}
	impossible := func(size int) bool { return size < 0 || size > seal.MaxModel }
	if len(e.Sizes) > account.MaxRhythms || slices.ContainsFunc(e.Sizes, impossible) {
		return errTooLarge
	}
	models := make([][]byte, len(e.Sizes))
	for i, size := range e.Sizes {
		models[i] = make([]byte, size)
		if _, err := io.ReadFull(from, models[i]); err != nil {
			return err
		}
	}
	m.row().Models = models
	return nil
}
