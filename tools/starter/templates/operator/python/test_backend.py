"""Tests that need no cluster. Run them with `.venv/bin/python -m unittest`."""

import unittest

from backend import websites
from postern.testing import Harness


def website(host="shop.example.com"):
    return {
        "apiVersion": "example.com/v1",
        "kind": "Website",
        "metadata": {"name": "shop", "namespace": "default"},
        "spec": {"host": host},
    }


class WebsiteTest(unittest.TestCase):
    def setUp(self):
        self.harness = Harness(websites)
        self.addCleanup(self.harness.close)

    def test_a_host_must_be_ours(self):
        self.assertTrue(self.harness.create(website()).allowed)
        refused = self.harness.create(website("shop.example.org"))
        self.assertEqual(refused.message, "the host must end with .example.com")

    def test_a_website_is_published(self):
        handled = self.harness.deliver("create", website())["websites/publish"]
        self.assertIsNone(handled.failure)
        self.assertEqual(handled.applied["ConfigMap/default/shop"]["data"], {"index.html": "hello"})
        self.assertEqual(handled.status["url"], "https://shop.example.com")
        self.assertEqual(handled.condition("Ready")["status"], "True")

    def test_a_config_map_that_is_not_ours_is_left_alone(self):
        metadata = {"name": "shop", "namespace": "default"}
        self.harness.insert({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
        handled = self.harness.deliver("create", website())["websites/publish"]
        self.assertEqual(handled.conflicts, ["ConfigMap/default/shop"])
        self.assertIsNone(handled.status)

    def test_a_deleted_website_is_unpublished(self):
        handled = self.harness.finalize(website())["websites/unpublish"]
        self.assertEqual([event.reason for event in handled.events], ["Unpublished"])
