package hystrixgrpc

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

type fallback = func(ctx context.Context, method string, req, reply any, cause error) error

// Fallback answers a unary call that failed, timed out, was rejected or was
// short-circuited, by filling in reply and returning nil. Its cause has a status,
// and wraps a *command.Error. If fallback returns an error, the caller gets the
// cause's status, in which errors.Is finds both. It isn't given a reply that may hold
// part of the server's. Streams have no fallback.
//
// It serves each method that has no [FallbackFor].
func Fallback(fallback func(ctx context.Context, method string, req, reply any, cause error) error) Option {
	return Option{func(c *config) { c.fallback = fallback }}
}

// FallbackFor is [Fallback] for one unary method, with that method's types. Generated code
// has a constant for its name, such as Users_Get_FullMethodName. The caller gets a copy of
// a protobuf reply, so fallback may return the same one each time.
//
// A mistake would otherwise show only in an outage, so it panics if the program links
// the service's definition and that has no such method, or gives it other types.
func FallbackFor[Req, Reply any](method string, fallback func(ctx context.Context, req *Req, cause error) (*Reply, error)) Option {
	if problem := checkMethod(method, new(Req), new(Reply)); problem != "" || fallback == nil {
		panic(fmt.Sprintf("hystrixgrpc: FallbackFor(%q): %s", method, cmp.Or(problem, "it needs a function, got nil")))
	}
	untyped := func(ctx context.Context, _ string, req, reply any, cause error) error {
		typedReq, ok := req.(*Req)
		if typedReply, _ := reply.(*Reply); !ok || typedReply == nil {
			return fmt.Errorf("FallbackFor has %T and %T, but the call has %T and %T", typedReq, typedReply, req, reply)
		}
		answer, err := fallback(ctx, typedReq, cause)
		if err != nil {
			return err
		}
		return copyReply(reply, cmp.Or(answer, new(Reply)))
	}
	return Option{func(c *config) { c.fallbacks[method] = untyped }}
}

// fallbackOf returns the method's fallback, or nil.
func (c *config) fallbackOf(method string) fallback {
	if own := c.fallbacks[method]; own != nil {
		return own
	}
	return c.fallback
}

func copyReply(reply, answer any) (err error) {
	if copyOf := messageCopier(answer); copyOf != nil {
		if answer, err = copyOf(); err != nil {
			return err
		}
	}
	moveReply(reply, answer)
	return nil
}

// checkMethod says what is known to be wrong with a unary method's name or messages.
func checkMethod(method string, req, reply any) (problem string) {
	parts := strings.Split(method, "/")
	if len(parts) != 3 || parts[0] != "" {
		return `a method is written "/package.Service/Method"`
	}
	descriptor, _ := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(parts[1]))
	service, linked := descriptor.(protoreflect.ServiceDescriptor)
	if !linked {
		return ""
	}
	switch m := service.Methods().ByName(protoreflect.Name(parts[2])); {
	case m == nil:
		return "its service has no such method"
	case m.IsStreamingClient() || m.IsStreamingServer():
		return "streams have no fallback"
	case isOtherMessage(req, m.Input()) || isOtherMessage(reply, m.Output()):
		return fmt.Sprintf("it takes %s and gives %s, got %T and %T", m.Input().FullName(), m.Output().FullName(), req, reply)
	}
	return ""
}

func isOtherMessage(v any, want protoreflect.MessageDescriptor) bool {
	m, ok := asProto(v)
	// A dynamic message has no descriptor until it is made for a call.
	return ok && m.Descriptor() != nil && m.Descriptor().FullName() != want.FullName()
}
