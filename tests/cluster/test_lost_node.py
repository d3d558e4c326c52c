"""Three nodes with one replica of each shard, of which one is killed under load."""

from rankloop_api import Account
from support.ranking_api import Api, by_vector, ids, item, scores
from support.searching import new_shop, random_objects, repeating, some_searches
from support.stacks import eventually


def test_killing_a_node_under_load_changes_no_result(cluster, stack):
    api = Api(Account.operator_of(stack).new_account().new_project())
    shop, busy = new_shop(api, 2000), api.new_collection({}, objects={"w": item(v=[0, 0])})
    # Replaced objects linger in each copy of a shard until its own next merge.
    for seed in (1, 2):
        shop.count()
        shop.update_all(random_objects(700, seed))
    searches = some_searches(10)
    before = [[*scores(shop.search(search)).items()] for search in searches]
    assert all(len(found) == 20 for found in before) and busy.count() == 1
    cluster.wait_until_green()

    def search(turn):
        place = turn % len(searches)
        assert [*scores(shop.search(searches[place])).items()] == before[place]

    def write(turn):
        busy.add(f"w{turn}", v=[turn + 1, 0])
        busy.delete(f"w{turn - 1}" if turn else "w")
        assert ids(busy.search(by_vector([1, 0]))) == [f"w{turn}"]

    # The worst node to lose leads the cluster. The other tests' relay needs the first one, though.
    [leader] = cluster.request("GET", "/_cat/cluster_manager?format=json")
    node = int(leader["node"]) or 1
    with repeating(search, search, write) as turns:
        eventually(lambda: min(turns) > 3)
        cluster.kill(node)
        so_far = list(turns)
        eventually(lambda: turns[0] > so_far[0] + 2 * len(searches) and turns[2] > so_far[2] + 5)
    assert cluster.request("GET", "/_cluster/health")["number_of_nodes"] == 2
