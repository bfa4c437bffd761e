// Plays the tests' bazaar. tests/cluster/engines.rs runs it, and says what the arguments are.

#define _POSIX_C_SOURCE 200809L

#include <leasehold.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CHECK(holds) check(holds, #holds, __LINE__)
#define OK(call) CHECK((call) == LeaseholdResult_Ok)
#define BAD(call, cause) CHECK((call) == LeaseholdResult_BadArgument && strstr(leasehold_last_error(), cause))
// Goes through the player's events until one has this tag and fits, and leaves it in `event`.
#define AWAIT(game, name, fits)                                         \
  for (time_t deadline = time(NULL) + 120;;) {                          \
    check(time(NULL) < deadline, #name, __LINE__);                      \
    event = next(game);                                                 \
    if (event && event->tag == LeaseholdEvent_##name && (fits)) break;  \
  }

typedef struct {
  LeaseholdPlayer *player;
  LeaseholdUpdate update;
  size_t read;
  uint64_t avatar;
  // Sums of all events so far, for those whose order is open.
  int avatars, entries, gems_shown, greetings;
} Game;

static const LeaseholdEvent *event;

static void check(bool holds, const char *what, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s (the last error: %s)\n", line, what, leasehold_last_error());
  exit(1);
}

static void rest(void) { nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL); }

static void tell_test(const char *line) {
  puts(line);
  fflush(stdout);
}

static bool is(LeaseholdText text, const char *expected) {
  return text.length == strlen(expected) && strcmp(text.data, expected) == 0;
}

static void count(Game *game, const LeaseholdEvent *seen) {
  switch (seen->tag) {
  case LeaseholdEvent_Joined:
    game->avatar = seen->joined.avatar;
    break;
  case LeaseholdEvent_Entered:
    game->avatars += seen->entered.entity.id == game->avatar;
    break;
  case LeaseholdEvent_Left:
    game->avatars -= seen->left.id == game->avatar;
    break;
  case LeaseholdEvent_EntrySet:
    CHECK(is(seen->entry_set.chunk.name, "overworld/-1,0") && seen->entry_set.chunk.x == -1);
    CHECK(seen->entry_set.object == 9 && seen->entry_set.value == 5);
    CHECK(seen->entry_set.payload.length == 3 && memcmp(seen->entry_set.payload.data, "a\0\xff", 4) == 0);
    CHECK(seen->entry_set.expires_at_ms > game->update.server_time_ms);
    game->entries++;
    break;
  case LeaseholdEvent_Shown:
    game->gems_shown += strstr(seen->shown.json.data, "\"gems\":7") != NULL;
    break;
  case LeaseholdEvent_Game:
    game->greetings += is(seen->game.json, "\"hello\"");
    break;
  default:
    break;
  }
}

static const LeaseholdEvent *next(Game *game) {
  if (game->read < game->update.event_count) {
    count(game, &game->update.events[game->read]);
    return &game->update.events[game->read++];
  }
  rest();
  OK(leasehold_poll(game->player, &game->update));
  game->read = 0;
  return NULL;
}

static void await_end(Game *game, LeaseholdCause cause) {
  AWAIT(game, Closed, true);
  CHECK(event->closed.cause == cause && event->closed.reason.length > 0);
  CHECK(leasehold_send(game->player, "1", NULL) == LeaseholdResult_Closed);
  CHECK(next(game) == NULL && game->update.event_count == 0);
  leasehold_free(game->player);
}

static void bad_arguments_give_errors(const char *silent_url) {
  Game game = {0};
  CHECK(leasehold_abi_version() == LEASEHOLD_ABI_VERSION && *leasehold_last_error() == 0);
  BAD(leasehold_connect_guest(NULL, "a", &game.player), "`urls` is null");
  BAD(leasehold_connect_guest(silent_url, "\xff", &game.player), "`name` is not UTF-8");
  BAD(leasehold_connect_token(silent_url, NULL, &game.player), "`token` is null");
  BAD(leasehold_connect_guest(silent_url, "a", NULL), "`player` is null");
  BAD(leasehold_poll(NULL, &game.update), "`player` is null");
  BAD(leasehold_send(NULL, "1", NULL), "`player` is null");
  BAD(leasehold_renew_token(NULL, "a"), "`player` is null");
  BAD(leasehold_leave(NULL), "`player` is null");
  leasehold_free(NULL);

  OK(leasehold_connect_guest(silent_url, "waiting", &game.player));
  char large[1026] = {0};
  memset(large, '1', sizeof large - 1);
  BAD(leasehold_send(game.player, large, NULL), "1024 bytes");
  BAD(leasehold_send(game.player, "{", NULL), "not JSON");
  BAD(leasehold_send(game.player, "\"\xc3\"", NULL), "not UTF-8");
  BAD(leasehold_send(game.player, NULL, NULL), "`json` is null");
  BAD(leasehold_poll(game.player, NULL), "`update` is null");
  for (int sent = 0; sent < 256; sent++) OK(leasehold_send(game.player, "1", NULL));
  CHECK(leasehold_send(game.player, "1", NULL) == LeaseholdResult_Busy);
  CHECK(next(&game) == NULL && game.update.event_count == 0);
  leasehold_free(game.player);
}

static void others_come_and_go(Game *zoe, const char *urls, const char *token) {
  Game bob = {0};
  OK(leasehold_connect_token(urls, token, &bob.player));
  AWAIT(zoe, Entered, is(event->entered.entity.player, "bob"));
  uint64_t id = event->entered.entity.id;
  OK(leasehold_send(bob.player,
                    "{\"All\": [{\"Gems\": 7}, {\"Show\": [\"guest:Zoë\"]}, {\"Say\": [\"square\", \"hello\"]}]}",
                    NULL));
  AWAIT(zoe, Moved, zoe->gems_shown == 1 && zoe->greetings == 1);
  OK(leasehold_leave(bob.player));
  await_end(&bob, LeaseholdCause_Left);
  AWAIT(zoe, Left, event->left.id == id);
}

// Only 256 inputs may be uncommitted, so the session must go on without a poll for all of these to be taken.
static void polling_may_stop(Game *zoe) {
  time_t limit = time(NULL) + 120;
  for (int sent = 0; sent < 600; rest()) {
    CHECK(time(NULL) < limit);
    sent += leasehold_send(zoe->player, "{\"Coins\": 1}", NULL) == LeaseholdResult_Ok;
  }
  AWAIT(zoe, PrivateState, strstr(event->private_state.json.data, "\"coins\":600"));
}

int main(int argument_count, char **arguments) {
  CHECK(argument_count == 5);
  const char *urls = arguments[1], *token = arguments[2];
  bad_arguments_give_errors(arguments[3]);

  Game lost = {0}, forger = {0}, zoe = {0}, again = {0};
  OK(leasehold_connect_guest(arguments[4], "lost", &lost.player));
  await_end(&lost, LeaseholdCause_Unreachable);
  OK(leasehold_connect_token(urls, "forged", &forger.player));
  await_end(&forger, LeaseholdCause_Refused);

  uint64_t number;
  OK(leasehold_connect_guest(urls, "Zoë", &zoe.player));
  OK(leasehold_send(zoe.player, "{\"Reply\": \"grüß 🌍\"}", &number));
  AWAIT(&zoe, Joined, is(event->joined.player, "guest:Zoë") && event->joined.chunk_size == 16);
  AWAIT(&zoe, Place, is(event->place.space, "overworld"));
  AWAIT(&zoe, Reply, number == 1 && event->reply.input == 1 && is(event->reply.json, "\"grüß 🌍\""));
  OK(leasehold_send(zoe.player,
                    "{\"All\": [{\"Join\": \"square\"}, {\"Spawn\": {\"kind\": \"cart\", \"at\": [3, 2, 1], "
                    "\"velocity\": [0.1, 0, 0], \"radius\": 0, \"is_transient\": true}}]}",
                    NULL));
  AWAIT(&zoe, Entered, is(event->entered.entity.kind, "cart") && is(event->entered.entity.player, ""));
  uint64_t cart = event->entered.entity.id;
  AWAIT(&zoe, Moved, event->moved.id == cart && zoe.entries == 1);
  CHECK(event->moved.pose.x > 3 && event->moved.pose.y == 2 && event->moved.pose.z == 1);
  others_come_and_go(&zoe, urls, token);
  polling_may_stop(&zoe);
  tell_test("clear the entry");
  AWAIT(&zoe, EntryCleared, event->entry_cleared.object == 9);

  tell_test("kill the gateway");
  AWAIT(&zoe, Reconnecting, event->reconnecting.reason.length > 0);
  OK(leasehold_send(zoe.player, "{\"Coins\": 1}", &number));
  AWAIT(&zoe, Joined, true);
  AWAIT(&zoe, PrivateState, strstr(event->private_state.json.data, "\"coins\":601"));
  AWAIT(&zoe, Moved, zoe.avatars == 1 && zoe.update.committed == number);

  OK(leasehold_connect_guest(urls, "Zoë", &again.player));
  await_end(&zoe, LeaseholdCause_Replaced);
  AWAIT(&again, Joined, true);
  leasehold_free(again.player);
  return 0;
}
