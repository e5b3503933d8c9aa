package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis"
	"github.com/rxhystrix/hystrix/contrib/hystrixsql"
)

// A shop has ordinary clients. Only newShop knows that they are protected.
type shop struct {
	db         *sql.DB
	cache      *redis.Client
	web        *http.Client
	reviewsURL string
	courier    *hystrix.Circuit
}

func newShop(reg *command.Registry, deps *dependencies) *shop {
	db := sql.OpenDB(hystrixsql.NewConnector(reg, "db", deps.connector))

	cache := redis.NewClient(&redis.Options{Addr: deps.redisAddr})
	cache.AddHook(hystrixredis.NewHook(reg, "cache", hystrixredis.Options(command.Timeout(250*time.Millisecond))))

	web := &http.Client{Transport: hystrixhttp.NewTransport(reg, http.DefaultTransport)}

	courier := hystrix.NewCircuit(reg, "courier", command.Timeout(500*time.Millisecond))
	return &shop{db, cache, web, deps.reviewsURL, courier}
}

func (s *shop) close() {
	_, _ = s.db.Close(), s.cache.Close() // nothing is left to write
	s.web.CloseIdleConnections()
}

func (s *shop) fillShelves(ctx context.Context) error {
	_, err := s.db.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS shop_products (id BIGINT PRIMARY KEY, name TEXT NOT NULL)`)
	if err == nil {
		_, err = s.db.ExecContext(ctx, `INSERT INTO shop_products VALUES (1, 'Kettle'), (2, 'Teapot') ON CONFLICT DO NOTHING`)
	}
	return err
}

type product struct{ Name, Source string }

// product asks the database if the cache misses, is slow or is down.
func (s *shop) product(ctx context.Context, id int) (product, error) {
	key := fmt.Sprint("shop:product:", id)
	name, cacheErr := s.cache.Get(ctx, key).Result()
	if cacheErr == nil {
		return product{name, "the cache"}, nil
	}
	if err := s.db.QueryRowContext(ctx, `SELECT name FROM shop_products WHERE id = $1`, id).Scan(&name); err != nil {
		return product{}, err
	}
	if errors.Is(cacheErr, redis.Nil) { // a cache in trouble isn't worth a second wait
		s.cache.Set(ctx, key, name, time.Minute)
	}
	return product{name, "the database"}, nil
}

func (s *shop) reviews(ctx context.Context, id int) (reviews []string, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprint(s.reviewsURL, "/reviews/", id), nil)
	if err != nil {
		return nil, err
	}
	resp, err := s.web.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return nil, errors.New(resp.Status)
	}
	err = json.NewDecoder(resp.Body).Decode(&reviews)
	return reviews, err
}

func (s *shop) delivery(ctx context.Context, id int) (string, error) {
	return hystrix.Do(ctx, s.courier,
		func(ctx context.Context) (string, error) { return askCourier(ctx, id) },
		func(context.Context, error) (string, error) { return "within a week", nil })
}

// askCourier stands for a vendor's library, which has no client to wrap.
func askCourier(context.Context, int) (string, error) { return "tomorrow", nil }
