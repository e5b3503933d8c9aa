package main

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/alicebob/miniredis/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"modernc.org/sqlite"
)

// servers are the real ones that the flags name. Each that is empty gets a stand-in.
type servers struct{ postgres, redis, reviews string }

// dependencies say how to reach the three, with no protection yet.
type dependencies struct {
	connector             driver.Connector
	redisAddr, reviewsURL string
	standIns              []func() // each stops one
}

func (s servers) open() (_ *dependencies, err error) {
	d := &dependencies{redisAddr: s.redis, reviewsURL: s.reviews}
	if d.connector, err = d.database(s.postgres); err != nil {
		d.close()
		return nil, err
	}
	if s.redis == "" {
		cache, err := miniredis.Run()
		if err != nil {
			d.close()
			return nil, err
		}
		d.redisAddr, d.standIns = cache.Addr(), append(d.standIns, cache.Close)
	}
	if s.reviews == "" {
		reviews := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_ = json.NewEncoder(w).Encode([]string{"Does what it says.", "Arrived early."})
		}))
		d.reviewsURL, d.standIns = reviews.URL, append(d.standIns, reviews.Close)
	}
	return d, nil
}

func (d *dependencies) database(postgres string) (driver.Connector, error) {
	if postgres != "" {
		config, err := pgx.ParseConfig(postgres)
		if err != nil {
			return nil, fmt.Errorf("-postgres: %w", err)
		}
		return stdlib.GetConnector(*config), nil
	}
	dir, err := os.MkdirTemp("", "shop")
	if err != nil {
		return nil, err
	}
	d.standIns = append(d.standIns, func() { _ = os.RemoveAll(dir) })
	return sqlite.NewConnector(filepath.Join(dir, "shop.db"))
}

func (d *dependencies) close() {
	for _, stop := range d.standIns {
		stop()
	}
}
