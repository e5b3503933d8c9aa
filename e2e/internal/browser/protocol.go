package browser

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// post is a command of classic WebDriver.
func post(url string, parameters Object, result any) error {
	body, err := json.Marshal(parameters)
	if err != nil {
		return err
	}
	response, err := http.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct{ Value json.RawMessage }
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || response.StatusCode != http.StatusOK {
		return errors.Join(err, fmt.Errorf("%s: %s", url, answer.Value))
	}
	return json.Unmarshal(answer.Value, result)
}

// A message is an answer, or an event of the log.
type message struct {
	ID             int
	Error, Message string
	Result         json.RawMessage
	Params         struct{ Text string }
}

func (b *Browser) connect(url string) error {
	conn, _, err := websocket.Dial(context.Background(), url, nil) //nolint:bodyclose // Dial sees to that
	if err != nil {
		return err
	}
	conn.SetReadLimit(-1)
	b.conn, b.waiting = conn, map[int]chan message{}
	go func() {
		for m := (message{}); wsjson.Read(context.Background(), conn, &m) == nil; m = (message{}) {
			b.mu.Lock()
			if answer := b.waiting[m.ID]; answer != nil {
				answer <- m
				delete(b.waiting, m.ID)
			} else if b.hear != nil {
				b.hear(m)
			}
			b.mu.Unlock()
		}
	}()
	return nil
}

func (b *Browser) call(method string, parameters Object, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	answer := make(chan message, 1)
	b.mu.Lock()
	b.lastID++
	id := b.lastID
	b.waiting[id] = answer
	b.mu.Unlock()
	if err := wsjson.Write(ctx, b.conn, Object{"id": id, "method": method, "params": parameters}); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return fmt.Errorf("%s: %w", method, ctx.Err())
	case m := <-answer:
		if m.Error != "" {
			return fmt.Errorf("%s: %s: %s", method, m.Error, m.Message)
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	}
}
