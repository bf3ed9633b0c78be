Hello from <%= application.getServerInfo() %>, run by <%= System.getProperty("user.name") %>
