# Apache Kafka and Corvid on one machine. Both ports are open to this machine only.
name: corvid

services:
  kafka:
    image: apache/kafka:4.1.1
    ports:
      - 127.0.0.1:9092:9092
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      start_period: 2m

  create-topic:
    image: apache/kafka:4.1.1
    depends_on:
      kafka:
        condition: service_healthy
    command: [/opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --create, --if-not-exists, --topic, edges, --partitions, "3"]

  corvid:
    build: .
    restart: unless-stopped
    depends_on:
      create-topic:
        condition: service_completed_successfully
    ports:
      - 127.0.0.1:7420:7420
    environment:
      CORVID_BROKERS: kafka:19092
      CORVID_TOPIC: edges
      CORVID_TOKEN: ${CORVID_TOKEN:-}
      # A token is optional only because the port above is not open to other machines.
      CORVID_NO_TOKEN: "true"
    volumes:
      - corvid:/data
    healthcheck:
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:7420/readyz"]
      interval: 5s
      start_period: 5m

volumes:
  kafka:
  corvid:
