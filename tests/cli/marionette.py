"""Lets Selenium drive Firefox through its own Marionette protocol, as Debian has no geckodriver."""

import json
import socket
from typing import Any

# Selenium's names for WebDriver's commands, and Marionette's. Their parameters are the same.
COMMANDS = {
    "newSession": "NewSession", "get": "Navigate", "goBack": "Back", "getCurrentUrl": "GetCurrentURL",
    "w3cExecuteScript": "ExecuteScript", "w3cExecuteScriptAsync": "ExecuteAsyncScript", "actions": "PerformActions",
    "findElement": "FindElement", "findChildElement": "FindElement", "findChildElements": "FindElements",
    "clickElement": "ElementClick", "clearElement": "ElementClear", "sendKeysToElement": "ElementSendKeys",
    "getElementText": "GetElementText", "getElementTagName": "GetElementTagName",
    "getElementProperty": "GetElementProperty", "getElementAttribute": "GetElementAttribute",
    "isElementSelected": "IsElementSelected", "isElementEnabled": "IsElementEnabled",
    "getElementRect": "GetElementRect",
    "setWindowRect": "SetWindowRect", "screenshot": "TakeScreenshot", "quit": "DeleteSession",
}


class Marionette:
    """A command executor for selenium.webdriver.Remote."""

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.stream = self.socket.makefile("rb")
        self.receive()

    def receive(self) -> Any:
        size = b""
        while (byte := self.stream.read(1)) != b":":
            if not byte:
                raise ConnectionError("Firefox has gone")
            size += byte
        return json.loads(self.stream.read(int(size)))

    def execute(self, command: str, parameters: dict[str, Any]) -> dict[str, Any]:
        if command.startswith("findChild"):
            parameters["element"] = parameters.pop("id")
        message = json.dumps([0, 1, f"WebDriver:{COMMANDS[command]}", {} if command == "newSession" else parameters])
        self.socket.sendall(f"{len(message)}:{message}".encode())
        _, _, error, result = self.receive()
        if error:
            return {"status": error["error"], "value": error}
        return result if isinstance(result, dict) and "value" in result else {"value": result}

    def close(self) -> None:
        self.stream.close()
        self.socket.close()
