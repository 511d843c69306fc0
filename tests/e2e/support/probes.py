"""The service's plain HTTP port."""
import http.client

from support.wait import HANG_SECONDS


def get(address, path):
    """Returns the status and the body, or (None, "") if nothing answers."""
    connection = http.client.HTTPConnection(address, timeout=HANG_SECONDS)
    try:
        connection.request("GET", path)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()
    except ConnectionError:
        return None, ""
    finally:
        connection.close()


def scrape(address):
    return get(address, "/metrics")[1]
