package main

import (
	"context"
	"database/sql"
	"errors"
	"html/template"
	"net/http"
	"strconv"

	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
	"github.com/rxhystrix/hystrix/observable"
)

type page struct {
	Product  product
	Reviews  []string
	Delivery string
}

var pageTemplate = template.Must(template.New("page").Parse(`<!doctype html>
<html lang="en">
<title>{{.Product.Name}}</title>
<h1>{{.Product.Name}}</h1>
<p>It arrives {{.Delivery}}.</p>
{{range .Reviews}}<blockquote>{{.}}</blockquote>
{{else}}<p>There are no reviews to show just now.</p>
{{end}}<small>From {{.Product.Source}}.</small>
`))

// page fetches its parts at once. It can do without reviews, but not without the product.
func (s *shop) page(ctx context.Context, id int) (page, error) {
	reviews := part(s.reviews, id).OnErrorReturn(func(error) []string { return nil })
	return observable.Zip3(part(s.product, id), reviews, part(s.delivery, id),
		func(p product, r []string, d string) page { return page{p, r, d} }).Single(ctx)
}

func part[T any](fetch func(context.Context, int) (T, error), id int) observable.Observable[T] {
	return observable.FromFunc(func(ctx context.Context) (T, error) { return fetch(ctx, id) })
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	switch p, err := s.page(r.Context(), id); {
	case errors.Is(err, sql.ErrNoRows):
		http.NotFound(w, r)
	case err != nil:
		http.Error(w, "Please try again shortly.", hystrixhttp.Status(err))
	default:
		_ = pageTemplate.Execute(w, p) // fails only if the client has left
	}
}
