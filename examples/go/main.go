// Waits for a table, with nothing but stubs generated from proto/. See run.sh.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	pb "example.com/wait/gen/tollkeeper/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/durationpb"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: run.sh HOST:PORT TABLE")
	}
	conn, err := grpc.NewClient(os.Args[1], grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		log.Fatal(err)
	}
	reply, err := pb.NewSignalsClient(conn).Wait(context.Background(), &pb.WaitRequest{
		Keys: []*pb.SignalKey{{Table: os.Args[2]}}, FailFast: true, Timeout: durationpb.New(30 * time.Second),
	})
	if err != nil {
		log.Fatal(err)
	}
	if reply.Result != pb.WaitResponse_RESULT_READY {
		log.Fatal("not ready: ", reply.Signals[0].Explanation)
	}
	fmt.Println("ready at", reply.Signals[0].PublishedRef)
}
