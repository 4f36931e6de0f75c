version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
  except:
    # RPCs return the resource itself, so that HTTP replies need no wrapper.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
breaking:
  use:
    - FILE
