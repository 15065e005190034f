# One node with MySQL and Redis. docs/deployment.md shows how to make the .env file beside this one.
name: flashsale

services:
  flashsale:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    # Any other setting may go in .env too.
    env_file: .env
    environment:
      FLASHSALE_MYSQL_DSN: flashsale:${MYSQL_PASSWORD}@tcp(mysql:3306)/flashsale
      FLASHSALE_REDIS_URL: redis://redis:6379
      FLASHSALE_JWT_SECRET: ${FLASHSALE_JWT_SECRET:?put 32 random bytes or more in deploy/.env}
    # Loopback only: a proxy with TLS belongs in front, and the metrics have no login.
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:9464:9464
    depends_on:
      mysql: {condition: service_healthy}
      redis: {condition: service_healthy}
    restart: unless-stopped
    stop_grace_period: 30s
    ulimits:
      nofile: 262144

  mysql:
    image: mysql:8.4
    environment:
      MYSQL_DATABASE: flashsale
      MYSQL_USER: flashsale
      MYSQL_PASSWORD: ${MYSQL_PASSWORD:?put a password in deploy/.env}
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
    volumes:
      - mysql:/var/lib/mysql
    healthcheck:
      # Over TCP, on which the server that sets up a new volume does not listen.
      test: [CMD, mysqladmin, ping, --host=127.0.0.1, --silent]
      interval: 3s
      start_period: 2m
    restart: unless-stopped

  redis:
    image: redis:7.4
    # What Redis holds is rebuilt from MySQL, except for places in a waiting room.
    command: [redis-server, --save, "", --maxmemory-policy, noeviction]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 3s
    restart: unless-stopped

volumes:
  mysql:
