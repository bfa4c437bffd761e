version: v2
lint:
  use: [STANDARD, COMMENT_SERVICE, COMMENT_RPC, COMMENT_MESSAGE, COMMENT_ENUM]
  except:
    # A service is named for what it is: `World`, `Regions`.
    - SERVICE_SUFFIX
    # Calls share the messages that they mean alike, such as `Outcome`, so a caller handles each once.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
  ignore_only:
    # It is private to the roles, and most of its calls repeat a public one.
    COMMENT_RPC: [leasehold/v1/cluster.proto]
